from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class StabilityConfig(AppConfig):
    name = "apps.stability"
    verbose_name = _("Stability")
    is_optional = True
