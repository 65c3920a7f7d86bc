from frame.accounts import admin as accounts
from frame.accounts import logging_in
from frame.audit import admin as audit
from frame.health import admin as status
from frame.notifications import admin as notifications
from frame.pages import own_pages, unsaved

__all__ = ["accounts", "audit", "logging_in", "notifications", "own_pages", "status", "unsaved"]
