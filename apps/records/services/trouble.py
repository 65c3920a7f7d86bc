"""Telling the administrators of trouble that will not pass by itself."""

from datetime import timedelta

from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.records import health
from apps.records.models import Notice, User
from apps.records.roles import Role
from apps.records.services.outgoing import notify


@transaction.atomic
def tell_administrators() -> None:
    """Tell of each trouble once a day, for as long as it lasts."""
    status = reverse("admin:status")
    told = Notice.objects.filter(page=status, at__gt=timezone.now() - timedelta(days=1))
    for check in health.checks():
        headline = _("Needs attention: %(what)s") % {"what": check.label}
        if check.trouble and not told.filter(text__startswith=headline).exists():
            notify(User.holding(Role.ADMINISTRATOR), [(None, f"{headline}\n{check.trouble}")], page=status)
