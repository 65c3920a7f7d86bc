from django.apps import AppConfig, apps
from django.db.models.signals import post_migrate


class RechecksConfig(AppConfig):
    name = "frame.rechecks"

    def ready(self) -> None:
        from frame.rechecks.services import note_new_rules

        post_migrate.connect(note_new_rules, sender=apps.get_app_config("records"))
