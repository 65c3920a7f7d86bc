from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from frame.audit.exceptions import ExceptionKind
from frame.audit.tasks import next_to_seal
from frame.health.checks import WaitingWork
from frame.registry import register
from frame.site.models import FieldValue

register(WaitingWork("sealing", _("Audit entries to seal"), next_to_seal, "at"))
register(
    ExceptionKind(
        "outside",
        _("Written from outside the application"),
        where=Q(actor__startswith="database:"),
        operation="",
    ),
    ExceptionKind(
        "own_field.changed",
        _("Value of the site's own field changed"),
        FieldValue,
        Q(old__has_key="text") & ~Q(old__text=""),
        about=["field__label"],
        shows=["text"],
    ),
)
