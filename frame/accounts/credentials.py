"""Whether a request comes from someone who is logged in, told by its headers alone."""

from importlib import import_module

from django.conf import settings
from django.contrib.auth import get_user
from django.db import DatabaseError, connection
from django.http import HttpRequest, parse_cookie

from frame.accounts.tokens import usable_token


def is_known(authorization: str, cookies: str) -> bool:
    """For the web server, before it takes a large body. The request is still checked in full afterwards."""
    request, key = HttpRequest(), parse_cookie(cookies).get(settings.SESSION_COOKIE_NAME)
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(key)
    try:
        match authorization.split():
            case [scheme, secret] if scheme.lower() == "bearer":
                return usable_token(secret) is not None
        return get_user(request).is_authenticated
    except DatabaseError:
        return False  # The request then meets the same outage, and is answered with 503.
    finally:
        connection.close()
