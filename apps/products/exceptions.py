"""What the review of a batch's audit trail shows first, of the batch itself and its holds."""

from django.db.models import BigIntegerField, Q
from django.db.models.fields.json import KT
from django.db.models.functions import Cast
from django.db.models.lookups import Exact
from django.utils.translation import gettext_lazy as _

from apps.products.models import Batch, Consumption, Hold
from frame.audit.exceptions import ExceptionKind
from frame.audit.stories import THIS, InStory
from frame.records.models import AuditEntry

# A row that was removed, or now names another batch, is found only on the trail: by the index `audit_left_batch`.
LEFT_THE_BATCH = Q(Exact(Cast(KT("old__batch_id"), BigIntegerField()), THIS), old__has_key="batch_id")

EXCEPTIONS = [
    InStory(Batch, lambda pk: AuditEntry.objects.filter(LEFT_THE_BATCH)),
    ExceptionKind(
        "batch.release_withdrawn", _("Release withdrawn"), Batch, Q(old__status="released"), shows=["status"]
    ),
    ExceptionKind(
        "batch.pinned",
        _("Specification changed"),
        Batch,
        Q(new__has_key="specification_id"),
        shows=["specification__version"],
    ),
    ExceptionKind(
        "batch.renumbered", _("Batch number corrected"), Batch, Q(new__has_key="number"), shows=["number"]
    ),
    ExceptionKind(
        "batch.lot_removed", _("Lot taken off"), Consumption, operation="DELETE", shows=["lot__code"]
    ),
    ExceptionKind("batch.left", _("Record taken off the batch"), where=LEFT_THE_BATCH, operation=""),
    ExceptionKind("hold.lifted", _("Hold lifted"), Hold, Q(new__has_key="lifted_at"), about=["reason"]),
]
