from django.apps import AppConfig


class ModelVersionsConfig(AppConfig):
    name = "frame.model_versions"
    label = "plugins"  # Its tables, and so the trail, hold this name.
