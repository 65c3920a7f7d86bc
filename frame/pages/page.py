"""Pages that are not a record or a list, and the menu."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from django.conf import settings
from django.contrib import admin
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.urls import URLPattern, path
from django.utils.functional import SimpleLazyObject
from django.utils.http import content_disposition_header
from django.utils.translation import gettext_lazy as _

from frame.records.acting import Who, admit
from frame.records.models import StoredFile, User
from frame.records.models.base import address
from frame.records.roles import Roles
from frame.registry import Choice, Hook, register
from frame.site.current import active, site

View = Callable[..., HttpResponseBase]


class Request(HttpRequest):
    """A request that has passed the login check."""

    user: User


@dataclass(frozen=True)
class Section(Choice):
    """A heading of the menu."""

    order: int
    is_seldom_used: bool = False

    TODAY: ClassVar["Section"]
    MODELS: ClassVar["Section"]
    OVERSIGHT: ClassVar["Section"]
    SET_UP: ClassVar["Section"]


Section.TODAY = Section("today", _("Today"), 0)
Section.MODELS = Section("models", _("Models"), 70, is_seldom_used=True)
Section.OVERSIGHT = Section("oversight", _("Oversight"), 80)
Section.SET_UP = Section("set_up", _("Set-up"), 90, is_seldom_used=True)

LONG_MENU = 20
"""A menu of more items starts with the seldom used sections folded."""


@dataclass(frozen=True)
class Menu:
    section: Section
    order: int = 50
    title: Any = None
    roles: Roles | None = None
    """Narrows a list's place in the menu to those whose work it is. Its other readers find it by search."""


@dataclass(frozen=True)
class MenuItem(Hook):
    menu: Menu
    title: Any
    url_name: str
    roles: Roles


@dataclass(frozen=True)
class Page(Hook):
    key: str
    pattern: URLPattern


def page(route: str, name: str, roles: Roles, menu: Menu | None = None) -> Callable[[View], View]:
    """Serve a view at `/admin/ROUTE`, named `admin:NAME`, to `roles`. It stands in an app's `admin`."""

    def decorate(view: View) -> View:
        items = [MenuItem(menu, menu.title, f"admin:{name}", roles)] if menu else []
        register(Page(name, path(route, guarded(view, roles), name=name)), *items, module=view.__module__)
        return view

    return decorate


def guarded(view: View, who: Who) -> View:
    def check_role(request: Request, *args: Any, **kwargs: Any) -> Any:
        admit(request.user, who)
        return view(request, *args, **kwargs)

    return admin.site.admin_view(check_role)


def render_page(request: HttpRequest, template: str, title: Any, **context: Any) -> HttpResponse:
    """Render a template that extends `admin/base.html`. `crumbs` are records or links above the title."""
    return render(request, template, {"title": title, **context})


def download(file: StoredFile, name: str, content_type: str = "application/octet-stream") -> HttpResponseBase:
    """Send a stored file to be saved, never to be shown as a page of this site."""
    headers = {
        "Content-Disposition": content_disposition_header(True, name),
        "Content-Length": str(file.size),
    }
    return StreamingHttpResponse(file.pieces(), content_type=content_type, headers=headers)


def menu_for(request: Request) -> list[tuple[Any, list[dict[str, Any]], bool]]:
    """Return each section's title, its links, and whether it starts open."""
    items = sorted(
        (item for item in active(MenuItem.all()) if request.user.has_role(*item.roles)),
        key=lambda item: item.menu.order,
    )
    urls = [address(item.url_name) for item in items]
    above = [url for url in urls if request.path.startswith(url) and url != address("admin:index")]
    here = max(above, key=len, default=request.path)
    sections: dict[Section, list[dict[str, Any]]] = {
        section: [] for section in sorted(Section.all(), key=lambda section: section.order)
    }
    for item, url in zip(items, urls, strict=True):
        sections[item.menu.section].append({"title": item.title, "url": url, "is_here": url == here})
    is_short = len(items) <= LONG_MENU
    return [
        (
            section.label,
            links,
            is_short or not section.is_seldom_used or any(link["is_here"] for link in links),
        )
        for section, links in sections.items()
        if links
    ]


def frame(request: Any) -> dict[str, Any]:
    """The context processor for what surrounds every page."""
    is_person = getattr(getattr(request, "user", None), "is_staff", False)
    return {
        "menu": SimpleLazyObject(lambda: menu_for(request)) if is_person else [],
        "site": SimpleLazyObject(site),
        "is_demo": settings.IS_DEMO,
    }
