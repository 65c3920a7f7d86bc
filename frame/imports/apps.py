from django.apps import AppConfig


class FilesConfig(AppConfig):
    name = "frame.imports"
