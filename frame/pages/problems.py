"""Answers to a request that goes no further: a page, or under /api/ the API's error shape."""

import sys
from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.views import defaults

from frame.pages.page import render_page
from frame.records.outages import OUTAGES

RETRY_SECONDS = 2


def _api_error(status: int, explanation: str) -> HttpResponse:
    error = {"code": HTTPStatus(status).name.lower(), "detail": explanation, "attr": None}
    kind = "client_error" if status < 500 else "server_error"
    return JsonResponse({"type": kind, "errors": [error]}, status=status)


def _problem(request: HttpRequest, status: int, title: str, explanation: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return _api_error(status, explanation)
    response = render_page(request, "records/problem.html", title, explanation=explanation)
    response.status_code = status
    return response


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _problem(request, 403, _("Not permitted"), str(exception) or _("Your roles do not allow this."))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _problem(request, 404, _("Not found"), _("There is no such page or record."))


def locked_out(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
    explanation = _(
        "Too many wrong passwords. Wait 30 minutes, or ask an administrator to unlock the account."
    )
    return _problem(request, 429, _("Account locked"), explanation)


def too_large(request: HttpRequest, limit_mb: int) -> HttpResponse:
    explanation = _("This kind of request may have at most %(limit)d MB.") % {"limit": limit_mb}
    return _problem(request, 413, _("Too large"), explanation)


def length_required(request: HttpRequest) -> HttpResponse:
    return _problem(request, 411, _("Length required"), _("Send a Content-Length, not a chunked body."))


def wrong_address(request: HttpRequest, address: str) -> HttpResponse:
    explanation = _("Nothing was stored. Send this to %(address)s.") % {"address": address}
    return _problem(request, 404, _("Not found"), explanation)


def server_error(request: HttpRequest) -> HttpResponse:
    """Answer an outage with 503. Django calls this while it handles the error, be that a view's or a middleware's."""
    if not isinstance(sys.exception(), OUTAGES):
        return defaults.server_error(request)
    # A connection can be lost between the commit and its confirmation, so "nothing was saved" could be untrue.
    explanation = _(
        "The database is busy or out of reach. Try again in a moment. "
        "A change was saved either whole or not at all."
    )
    if request.path.startswith("/api/"):
        response = _api_error(503, explanation)
    else:
        context = {"title": _("Try again"), "explanation": explanation}
        response = HttpResponse(render_to_string("records/unavailable.html", context), status=503)
    response["Retry-After"] = RETRY_SECONDS
    return response
