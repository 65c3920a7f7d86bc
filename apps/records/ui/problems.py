"""Pages for a refusal, a missing record and a lock-out."""

from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _

from apps.records.ui.pages import render_page


def _problem(request: HttpRequest, status: int, title: str, explanation: str) -> HttpResponse:
    response = render_page(request, "records/problem.html", title, explanation=explanation)
    response.status_code = status
    return response


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _problem(request, 403, _("Not permitted"), str(exception) or _("Your roles do not allow this."))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/"):
        error = {"code": "not_found", "detail": _("There is no such address."), "attr": None}
        return JsonResponse({"type": "client_error", "errors": [error]}, status=404)
    return _problem(request, 404, _("Not found"), _("There is no such page or record."))


def locked_out(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
    explanation = _(
        "Too many wrong passwords. Wait 30 minutes, or ask an administrator to unlock the account."
    )
    return _problem(request, 429, _("Account locked"), explanation)
