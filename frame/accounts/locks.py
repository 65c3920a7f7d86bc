"""An account's two locks: django-axes counts wrong passwords, and allauth counts wrong second-factor codes."""

from typing import Any

from allauth.core.internal import ratelimit
from axes.handlers.proxy import AxesProxyHandler
from axes.models import AccessAttempt
from django.conf import settings
from django.db.models import Sum
from django.utils import timezone

from frame.records.models import User


def is_locked_by_passwords(account: User) -> bool:
    recent = AccessAttempt.objects.filter(
        username=account.username, attempt_time__gte=timezone.now() - settings.AXES_COOLOFF_TIME
    )
    return (recent.aggregate(count=Sum("failures_since_start"))["count"] or 0) >= settings.AXES_FAILURE_LIMIT


def is_locked_by_codes(account: User) -> bool:
    return not ratelimit.consume(None, dry_run=True, limit_get=True, **_wrong_codes(account))


def unlock(account: User) -> None:
    AxesProxyHandler.reset_attempts(username=account.username)
    ratelimit.clear(None, **_wrong_codes(account))


def _wrong_codes(account: User) -> dict[str, Any]:
    """Name the counter as allauth does, which has no public way to read or clear it."""
    return {"app": "allauth.account", "action": "login_failed", "key": f"mfa-auth-user-{account.pk}"}
