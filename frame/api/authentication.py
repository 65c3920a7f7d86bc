"""Bearer tokens, and what a caller may do."""

from typing import Any

from django.utils.translation import gettext_lazy as _
from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from frame.accounts.tokens import usable_token
from frame.records.acting import admit
from frame.records.models import Scope, Token, User


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        token = usable_token(key)
        if token is None:
            raise AuthenticationFailed(_("The token is unknown, expired or revoked."))
        return token.user, token


class RolesAndScope(BasePermission):
    """Asks the view's `needs()` for the roles and the token scope of this call."""

    def has_permission(self, request: Request, view: Any) -> bool:
        if not isinstance(request.user, User):
            return False
        who, scope = view.needs()
        admit(request.user, who)
        if isinstance(request.auth, Token) and not {scope.key, Scope.ALL.key} & set(request.auth.scopes):
            raise PermissionDenied(_("The token lacks the scope “%(scope)s”.") % {"scope": scope})
        return True
