"""Keeps what a person typed when their login has ended by the time that they save it."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from frame.pages.middleware import Handler
from frame.pages.page import Request, page, render_page
from frame.records.roles import PEOPLE

KEPT = "unsaved_form"
TYPIST = "typist"
"""The cookie that says who last used this browser. It outlasts the login, and grants nothing."""


@page("still-here/", "still_here", PEOPLE)
def still_here(request: Request) -> HttpResponse:
    """A page calls this while someone types, which renews the login as opening any page does."""
    return HttpResponse()


def keep_unsaved_forms(get_response: Handler) -> Handler:
    def keep(request: HttpRequest) -> HttpResponse:
        if not request.path.startswith("/admin/") or "HX-Request" in request.headers:
            return get_response(request)
        typist = request.get_signed_cookie(TYPIST, "")
        if not request.user.is_authenticated:
            response = get_response(request)
            is_sent_to_log_in = response.get("Location", "").startswith(f"{reverse('admin:login')}?next=")
            if request.method == "POST" and typist and is_sent_to_log_in:
                _keep(request, typist)
            return response
        response = _offer_again(request) or get_response(request)
        if typist != str(request.user.pk) and request.user.is_authenticated:
            response.set_signed_cookie(
                TYPIST,
                str(request.user.pk),
                httponly=True,
                samesite="Lax",
                secure=settings.SESSION_COOKIE_SECURE,
            )
        return response

    return keep


def _keep(request: HttpRequest, typist: str) -> None:
    """Put the form, without any password, into the session that the next login takes over."""
    fields = [
        (name, value)
        for name, values in request.POST.lists()
        for value in values
        if name != "csrfmiddlewaretoken" and "password" not in name
    ]
    if fields and request.path != reverse("admin:password_change"):
        files = [file.name for _name, sent in request.FILES.lists() for file in sent]
        request.session[KEPT] = {"typist": typist, "path": request.path, "fields": fields, "files": files}


def _offer_again(request: HttpRequest) -> HttpResponse | None:
    """Show the kept form to its author. It is sent as it was, so a record that changed meanwhile still refuses it."""
    if request.method != "GET" or request.session.get(KEPT, {}).get("path") != request.path:
        return None
    kept = request.session.pop(KEPT)
    if kept["typist"] != str(request.user.pk):
        return None
    typed = [
        (capfirst(name.replace("_", " ")), value)
        for name, value in kept["fields"]
        if value and name != "revision"
    ]
    response = render_page(request, "records/unsaved.html", _("Not saved yet"), kept=kept, typed=typed)
    add_never_cache_headers(response)
    return response
