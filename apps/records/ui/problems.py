"""Answers to a request that goes no further: a page, or under /api/ the API's error shape."""

from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _

from apps.records.ui.pages import render_page


def _problem(request: HttpRequest, status: int, title: str, explanation: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        error = {"code": HTTPStatus(status).name.lower(), "detail": explanation, "attr": None}
        return JsonResponse({"type": "client_error", "errors": [error]}, status=status)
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
