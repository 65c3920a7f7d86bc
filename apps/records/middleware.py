from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

Handler = Callable[[HttpRequest], HttpResponse]

# No inline script and no other host: text that a user typed cannot run, even if a template forgot to escape it.
CONTENT_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "frame-ancestors 'none'; base-uri 'none'"
)


def content_policy(get_response: Handler) -> Handler:
    def add_header(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", CONTENT_POLICY)
        return response

    return add_header


def idle_logout(get_response: Handler) -> Handler:
    """Renew a login on each page that a person opens. A page that refreshes itself does not count."""

    def renew(request: HttpRequest) -> HttpResponse:
        is_by_person = request.path.startswith("/admin/") and "HX-Request" not in request.headers
        if is_by_person and request.user.is_authenticated:
            request.session.modified = True
        return get_response(request)

    return renew
