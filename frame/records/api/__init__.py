from frame.accounts import api as accounts
from frame.audit import api as audit
from frame.evidence import api as evidence
from frame.notifications import api as notifications

__all__ = ["accounts", "audit", "evidence", "notifications"]
