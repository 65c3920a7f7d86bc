from collections.abc import Callable
from contextlib import nullcontext

from django.http import HttpRequest, HttpResponse

from frame.site.current import held_site
from frame.site.words import site_words

Handler = Callable[[HttpRequest], HttpResponse]


def with_site(get_response: Handler) -> Handler:
    """Pages speak the site's words. The API keeps ours, so that a change of words breaks no program."""

    def serve(request: HttpRequest) -> HttpResponse:
        with held_site(), site_words() if request.path.startswith(("/admin/", "/login/")) else nullcontext():
            return get_response(request)

    return serve
