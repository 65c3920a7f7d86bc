from typing import Any

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class ComplaintsConfig(AppConfig):
    name = "apps.complaints"
    verbose_name = _("Complaints and recalls")
    is_optional = True

    def ready(self) -> None:
        from qms import sdk

        sdk.guards_installed.connect(_create_deadlines)


def _create_deadlines(**kwargs: Any) -> None:
    from apps.complaints.models import Deadlines
    from qms import sdk

    with sdk.acting("system:set-up"):
        Deadlines.objects.get_or_create(pk=1)
