"""Pages that are not a record or a list, and the menu."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby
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
    """Its items are left to "All pages", unless they name their `roles`."""

    TODAY: ClassVar["Section"]
    MODELS: ClassVar["Section"]
    OVERSIGHT: ClassVar["Section"]
    SET_UP: ClassVar["Section"]


Section.TODAY = Section("today", _("Today"), 0)
Section.MODELS = Section("models", _("Models"), 70, is_seldom_used=True)
Section.OVERSIGHT = Section("oversight", _("Oversight"), 80)
Section.SET_UP = Section("set_up", _("Set-up"), 90, is_seldom_used=True)


@dataclass(frozen=True)
class Menu:
    """A link's place on "All pages", and in the menu beside every page."""

    section: Section
    order: int = 50
    title: Any = None
    roles: Roles | None = None
    """Who needs it often enough to have it in the menu, if not everyone who may open it."""

    def is_daily_for(self, user: User) -> bool:
        return not self.section.is_seldom_used if self.roles is None else user.has_role(*self.roles)


@dataclass(frozen=True)
class MenuItem(Hook):
    menu: Menu
    title: Any
    url_name: str
    roles: Roles
    """Who may open it."""

    @property
    def url(self) -> str:
        return address(self.url_name)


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


def items_for(user: User) -> list[MenuItem]:
    """Return every item that `user` may open, in the menu's order."""
    items = (item for item in active(MenuItem.all()) if user.has_role(*item.roles))
    return sorted(items, key=lambda item: (item.menu.section.order, item.menu.section.key, item.menu.order))


def by_section(items: Iterable[MenuItem]) -> list[tuple[Any, list[MenuItem]]]:
    return [(section.label, list(own)) for section, own in groupby(items, lambda item: item.menu.section)]


def menu_for(request: Request) -> dict[str, Any]:
    """Return the sections of the user's menu, and the item that the page belongs to, which is always shown."""
    items, home = items_for(request.user), address("admin:index")
    above = [
        item
        for item in items
        if (request.path == home if item.url == home else request.path.startswith(item.url))
    ]
    here = max(above, key=lambda item: len(item.url), default=None)
    shown = (item for item in items if item is here or item.menu.is_daily_for(request.user))
    return {"sections": by_section(shown), "here": here}


def frame(request: Any) -> dict[str, Any]:
    """The context processor for what surrounds every page."""
    is_person = getattr(getattr(request, "user", None), "is_staff", False)
    return {
        "menu": SimpleLazyObject(lambda: menu_for(request)) if is_person else {},
        "site": SimpleLazyObject(site),
        "is_demo": settings.IS_DEMO,
    }
