"""Django's admin site, with this product's pages and menu."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import path


class Site(admin.AdminSite):
    def register(self, model_or_iterable: Any, admin_class: Any = None, **options: Any) -> None:
        """Leave out what libraries register: their pages would write without a service."""
        from frame.pages.record_admin import RecordAdmin

        if admin_class and issubclass(admin_class, RecordAdmin):
            super().register(model_or_iterable, admin_class, **options)

    def get_urls(self) -> list[Any]:
        from frame.accounts.logging_in import PasswordLogin
        from frame.pages.page import Page

        urls: list[Any] = [
            path("login/", PasswordLogin.as_view(), name="login"),
            path("logout/", self.admin_view(self.logout), name="logout"),
            *(page.pattern for page in Page.all()),
        ]
        for model_admin in self._registry.values():
            urls += model_admin.get_urls()
        return urls

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        return {}
