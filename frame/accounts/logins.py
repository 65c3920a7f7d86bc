"""Putting logins, failed logins and failed signings on the trail, and reporting a lock."""

from typing import Any

from allauth.mfa.signals import authentication_failed, authenticator_added
from axes.signals import user_locked_out
from django.contrib.auth.signals import user_logged_in, user_login_failed
from django.dispatch import receiver
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from frame.accounts.locks import is_locked_by_codes
from frame.notifications.outgoing import notify
from frame.phrases import Phrase
from frame.records.acting import acting
from frame.records.models import SecurityEvent, User
from frame.records.roles import Role

WRONG_PASSWORDS = Phrase(
    "account.locked", _("The account of %(name)s was locked after repeated wrong passwords.")
)
WRONG_CODES = Phrase(
    "account.locked_by_codes", _("The account of %(name)s was locked after repeated wrong codes.")
)
Kind = SecurityEvent.Kind
_KINDS = {
    user_logged_in: Kind.LOGIN,
    authentication_failed: Kind.FAILED_CODE,
    authenticator_added: Kind.SECOND_FACTOR_ADDED,
}


@receiver(list(_KINDS))
def _happened(signal: Any, request: HttpRequest, user: User, **kwargs: Any) -> None:
    record_event(_KINDS[signal], user, request)
    if signal is authentication_failed and is_locked_by_codes(user):
        _report_lock(user, request, WRONG_CODES)


@receiver(user_login_failed)
def _failed(credentials: dict[str, Any], request: HttpRequest | None = None, **kwargs: Any) -> None:
    kind = Kind.FAILED_SIGNING if getattr(request, "is_signing", False) else Kind.FAILED_LOGIN
    record_event(kind, User.objects.filter(username=credentials.get("username", "")).first(), request)


@receiver(user_locked_out)
def _locked(request: HttpRequest, username: str, **kwargs: Any) -> None:
    # The signal also comes with each attempt on an account that is locked already. Those are not counted.
    is_new = getattr(request, "axes_failures_since_start", None)
    if is_new and (account := User.objects.filter(username=username).first()):
        _report_lock(account, request, WRONG_PASSWORDS)


def _report_lock(account: User, request: HttpRequest, text: Phrase) -> None:
    record_event(Kind.LOCKED, account, request)
    notify(User.holding(Role.ADMINISTRATOR), [(account, text % {"name": account})])


def record_event(kind: str, account: User | None, request: HttpRequest | None) -> None:
    with acting("system:login"):
        SecurityEvent.note(kind, account, request.META.get("REMOTE_ADDR", "") if request else "")
