from django.apps import AppConfig, apps
from django.core import checks
from django.db.models.signals import post_migrate


class WorkflowConfig(AppConfig):
    name = "frame.workflow"

    def ready(self) -> None:
        from frame.workflow.queues import check_queues
        from frame.workflow.triggers import install_triggers

        checks.register(check_queues, "qms")
        post_migrate.connect(install_triggers, sender=apps.get_app_config("records"))
