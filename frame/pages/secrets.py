from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse

from frame.pages.page import render_page


def show_secret(title: Any, use: Any) -> Callable[[HttpRequest, Any], HttpResponse]:
    """Make a step answer with the secret of the record that it made, which is shown only this once."""
    return lambda request, record: render_page(request, "records/secret.html", title, record=record, use=use)
