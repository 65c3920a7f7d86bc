"""What the review of a batch's audit trail shows first, of the cases that name the batch."""

from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from apps.capa.models import AffectedBatch, Nonconformance
from apps.products.models import Batch
from frame.audit.exceptions import ExceptionKind
from frame.audit.stories import InStory

THE_CASE = ["number", "title"]
RISK_LOWERED = Q(old__risk="critical") | (Q(old__risk="major") & ~Q(new__risk="critical"))

EXCEPTIONS = [
    InStory(Batch, lambda pk: Nonconformance.objects.filter(affected__batch=pk)),
    ExceptionKind(
        "nonconformance.cancelled",
        _("Nonconformance cancelled"),
        Nonconformance,
        Q(new__status="cancelled"),
        about=THE_CASE,
        shows=["status", "justification"],
    ),
    ExceptionKind(
        "nonconformance.lowered",
        _("Risk lowered"),
        Nonconformance,
        RISK_LOWERED,
        about=THE_CASE,
        shows=["risk", "assessment"],
    ),
    ExceptionKind(
        "nonconformance.reopened",
        _("Nonconformance reopened"),
        Nonconformance,
        Q(old__status="closed") | Q(old__status="cancelled"),
        about=THE_CASE,
        shows=["status"],
    ),
    ExceptionKind(
        "nonconformance.batch_decided",
        _("Decision on the batch in a nonconformance"),
        AffectedBatch,
        Q(new__has_key="decision"),
        about=[f"nonconformance__{name}" for name in THE_CASE],
        shows=["decision"],
    ),
]
