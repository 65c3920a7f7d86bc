"""API tokens. Only a hash of each is stored."""

import secrets
from collections.abc import Sequence
from datetime import timedelta

from django.core.exceptions import PermissionDenied
from django.utils import timezone
from django.utils.translation import gettext as _

from frame.records.acting import save, service
from frame.records.models import Scope, Token, User
from frame.records.roles import Role
from frame.records.signing import digest_of


@service()
def issue_token(user: User, *, account: User, name: str, scopes: Sequence[Scope | str], days: int) -> Token:
    # A token for another person would let its maker act under that person's name.
    for_lab_system = user.has_role(Role.ADMINISTRATOR) and account.has_role(Role.LAB_SYSTEM)
    if not (account == user or for_lab_system):
        raise PermissionDenied(_("People make their own tokens. An administrator makes a lab system's."))
    secret = f"qms_{secrets.token_urlsafe(32)}"
    token = Token(user=account, name=name, scopes=[str(scope) for scope in scopes], digest=digest_of(secret))
    return save(token, expires_at=timezone.now() + timedelta(days=days), secret=secret)


@service()
def revoke_token(user: User, token: Token, *, reason: str) -> Token:
    return save(token, revoked_at=timezone.now())


def usable_token(secret: str) -> Token | None:
    token = Token.objects.select_related("user").filter(digest=digest_of(secret)).first()
    return token if token and token.is_usable and token.user.is_active else None
