"""Putting logins, failed logins and failed signings on the trail."""

from typing import Any

from django.contrib.auth.signals import user_logged_in, user_login_failed
from django.dispatch import receiver
from django.http import HttpRequest

from apps.records.models import SecurityEvent, User
from apps.records.services.acting import acting

Kind = SecurityEvent.Kind


@receiver(user_logged_in)
def _logged_in(request: HttpRequest, user: User, **kwargs: Any) -> None:
    _record(Kind.LOGIN, user.username, request, actor=user.username)


@receiver(user_login_failed)
def _failed(credentials: dict[str, Any], request: HttpRequest | None = None, **kwargs: Any) -> None:
    kind = Kind.FAILED_SIGNING if getattr(request, "is_signing", False) else Kind.FAILED_LOGIN
    username = credentials.get("username", "")
    # What was typed for an unknown name is often a password, and the trail is for ever.
    known = User.objects.filter(username=username).exists()
    _record(kind, username if known else "(unknown name)", request, actor="system:login")


def _record(kind: str, username: str, request: HttpRequest | None, actor: str) -> None:
    address = request.META.get("REMOTE_ADDR", "") if request else ""
    with acting(actor):
        SecurityEvent.objects.create(kind=kind, username=username, address=address)
