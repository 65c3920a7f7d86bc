from apps.records.tasks import audit, calls, health, notifications

__all__ = ["audit", "calls", "health", "notifications"]
