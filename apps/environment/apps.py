from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class EnvironmentConfig(AppConfig):
    name = "apps.environment"
    verbose_name = _("Rooms and water")
    is_optional = True
