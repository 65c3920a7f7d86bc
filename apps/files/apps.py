from django.apps import AppConfig
from django.utils.module_loading import autodiscover_modules


class FilesConfig(AppConfig):
    name = "apps.files"

    def ready(self) -> None:
        autodiscover_modules("imports.kind")
