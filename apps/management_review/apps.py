from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class ManagementReviewConfig(AppConfig):
    name = "apps.management_review"
    verbose_name = _("Management review")
