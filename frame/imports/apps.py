from django.apps import AppConfig


class ImportsConfig(AppConfig):
    name = "frame.imports"
    label = "files"  # Its tables, and so the trail, hold this name.
