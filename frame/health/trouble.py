"""Telling the administrators of trouble that will not pass by itself."""

from datetime import timedelta

from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from frame.health import checks as health
from frame.notifications.outgoing import notify
from frame.phrases import Phrase
from frame.records.models import Notice, User
from frame.records.roles import Role

TROUBLE = Phrase("system.trouble", _("Needs attention: %(what)s. %(trouble)s"))


@transaction.atomic
def tell_administrators() -> None:
    """Tell of each trouble once a day, for as long as it lasts."""
    told = Notice.objects.filter(code=TROUBLE.key, at__gt=timezone.now() - timedelta(days=1))
    for check in health.checks():
        if check.trouble and not told.filter(values__key=check.key).exists():
            message = TROUBLE % {"key": check.key, "what": check.label, "trouble": check.trouble}
            notify(User.holding(Role.ADMINISTRATOR), [(None, message)], page=reverse("admin:status"))
