from apps.records.api import accounts, audit, evidence, notifications

__all__ = ["accounts", "audit", "evidence", "notifications"]
