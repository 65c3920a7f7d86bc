from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class DriversConfig(AppConfig):
    name = "apps.drivers"
    verbose_name = _("What drives a result")
