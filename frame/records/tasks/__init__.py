from frame.api import tasks as calls
from frame.audit import tasks as audit
from frame.health import tasks as health
from frame.notifications import tasks as notifications

__all__ = ["audit", "calls", "health", "notifications"]
