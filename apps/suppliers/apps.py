from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class SuppliersConfig(AppConfig):
    name = "apps.suppliers"
    verbose_name = _("Suppliers and sampling plans")
    is_optional = True
