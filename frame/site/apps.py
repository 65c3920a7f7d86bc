from typing import Any

from django.apps import AppConfig


class SiteConfig(AppConfig):
    name = "frame.site"

    def ready(self) -> None:
        from frame.audit.guards import guards_installed

        guards_installed.connect(_create_settings)


def _create_settings(**kwargs: Any) -> None:
    from frame.records.acting import acting
    from frame.site.models import SiteSettings

    with acting("system:set-up"):
        SiteSettings.objects.get_or_create()
