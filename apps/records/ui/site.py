"""Django's admin site, with this product's pages and menu."""

from typing import Any

from django.conf import settings
from django.contrib import admin
from django.http import HttpRequest
from django.urls import path


class Site(admin.AdminSite):
    site_title = "Pharma QMS"

    def get_urls(self) -> list[Any]:
        from apps.records.ui.pages import routes

        urls: list[Any] = [
            path("login/", self.login, name="login"),
            path("logout/", self.admin_view(self.logout), name="logout"),
            *routes,
        ]
        for model_admin in self._registry.values():
            urls += model_admin.get_urls()
        return urls

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        from apps.records.ui.pages import menu_for

        menu = menu_for(request) if self.has_permission(request) else []  # type: ignore[arg-type]
        return {"site_title": self.site_title, "menu": menu, "is_demo": settings.IS_DEMO}
