from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from frame.accounts.logging_in import has_second_factor
from frame.pages import problems

Handler = Callable[[HttpRequest], HttpResponse]

# No inline script and no other host: text that a user typed cannot run, even if a template forgot to escape it.
CONTENT_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "frame-ancestors 'none'; base-uri 'none'"
)


def client_behind_proxy(get_response: Handler) -> Handler:
    """Behind the TLS proxy, give login events and the log the client's address instead of the proxy's."""

    def replace(request: HttpRequest) -> HttpResponse:
        if settings.SECURE_PROXY_SSL_HEADER:
            # The proxy wrote the last entry. Any before it are the client's own claim.
            last = request.META.get("HTTP_X_FORWARDED_FOR", "").rpartition(",")[2].partition("%")[0]
            with suppress(ValueError):
                request.META["REMOTE_ADDR"] = str(ip_address(last.strip()))
        return get_response(request)

    return replace


def content_policy(get_response: Handler) -> Handler:
    def add_header(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", CONTENT_POLICY)
        return response

    return add_header


def no_redirected_writes(get_response: Handler) -> Handler:
    """Refuse a POST that lacks its last slash or HTTPS. A client would follow with a GET, and see a 200."""

    def check(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if response.status_code == 301 and request.method == "POST" and request.path.startswith("/api/"):
            return problems.wrong_address(request, response["Location"])
        return response

    return check


def idle_logout(get_response: Handler) -> Handler:
    """Renew a login on each page that a person opens. A page that refreshes itself does not count."""

    def renew(request: HttpRequest) -> HttpResponse:
        is_by_person = request.path.startswith("/admin/") and "HX-Request" not in request.headers
        if is_by_person and request.user.is_authenticated:
            request.session.modified = True
        return get_response(request)

    return renew


def largest_body_mb(path: str, content_type: str, is_logged_in: Callable[[], bool] = lambda: True) -> int:
    """Return the most that any such request may have. Each endpoint has its own limit for JSON, within this."""
    # The API reads a body only once it knows the caller. Pages read it first, to find the CSRF token.
    is_api = path.startswith("/api/")
    if content_type.lower().startswith("multipart/form-data") and (is_api or is_logged_in()):
        return settings.MAX_UPLOAD_MB
    return settings.MAX_JSON_MB if is_api else settings.MAX_FORM_MB


def body_limits(get_response: Handler) -> Handler:
    """Refuse a body by its stated length, before any of it is read."""

    def check(request: HttpRequest) -> HttpResponse:
        length = request.META.get("CONTENT_LENGTH") or ""
        if "Transfer-Encoding" in request.headers and not length:
            return problems.length_required(request)
        if length.isdecimal() and int(length) > settings.MAX_FORM_MB << 20:
            limit = largest_body_mb(
                request.path, request.content_type or "", lambda: request.user.is_authenticated
            )
            if int(length) > limit << 20:
                return problems.too_large(request, limit)
        return get_response(request)

    return check


def require_second_factor(get_response: Handler) -> Handler:
    """Where the site demands a second factor, lead a person who has none to the page that sets it up."""

    def check(request: HttpRequest) -> HttpResponse:
        is_elsewhere = not request.path.startswith(("/login/", "/admin/logout/"))
        if (
            settings.REQUIRE_TOTP
            and is_elsewhere
            and request.user.is_authenticated
            and not has_second_factor(request.user)
        ):
            return redirect("mfa_activate_totp")
        return get_response(request)

    return check
