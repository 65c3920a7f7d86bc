"""A version's file as a reader gets it: stamped with how it stands, and with who took the copy and when."""

import io
from typing import IO, Any

from django.db.models import BooleanField, ExpressionWrapper, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.procedures.models import ProcedureVersion
from qms import sdk

Status = ProcedureVersion.Status


def with_standing(versions: QuerySet[ProcedureVersion]) -> QuerySet[Any]:
    return versions.annotate(is_in_force=ExpressionWrapper(ProcedureVersion.in_force(), BooleanField()))


def standing_of(version: Any) -> sdk.Badge:
    """Take a row of `with_standing`."""
    if version.status != Status.ISSUED:
        return sdk.Badge(version.get_status_display(), version.tones[version.status])
    if version.is_in_force:
        return sdk.Badge(_("In force"), "good")
    if version.effective_on > timezone.localdate():
        return sdk.Badge(_("In force from %(day)s") % {"day": version.effective_on}, "warn")
    return sdk.Badge(_("No longer in force"), "bad")


def _copy_of(version: Any, printing: sdk.Printing) -> IO[bytes]:
    version = with_standing(ProcedureVersion.objects.all()).get(pk=version.pk)
    standing = (
        _("In force since %(day)s.") % {"day": version.effective_on}
        if version.is_in_force
        else _("NOT FOR USE. %(standing)s.") % {"standing": standing_of(version)}
    )
    taken = _("Uncontrolled copy, good only on the day of printing. Printed %(time)s by %(name)s.") % {
        "time": f"{timezone.localtime():%Y-%m-%d %H:%M %Z}",
        "name": printing.user.full_name,
    }
    return io.BytesIO(sdk.stamped(version.file.read(), [f"{version}: {version.title}. {standing}", taken]))


COPY = sdk.DocumentType(
    "procedure_file",
    gettext_lazy("Procedure"),
    ProcedureVersion,
    _copy_of,
    "",
    readers=sdk.PEOPLE,
    has_own_page=True,
)
