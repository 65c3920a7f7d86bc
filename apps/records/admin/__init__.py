from apps.records.admin import accounts, audit, notifications
from apps.records.ui import logging_in, own_pages, status, unsaved

__all__ = ["accounts", "audit", "logging_in", "notifications", "own_pages", "status", "unsaved"]
