"""Batches and their results on the home page."""

from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from apps.capa.models import AffectedBatch
from apps.inspections.models import InspectionCard
from apps.products.home import latest_batch
from apps.products.models import Batch
from frame.inbox.guide import FirstStep
from frame.inbox.metrics import Rate, Share, Year
from frame.pages.selection import select
from frame.records.filtering import ConditionFilter, ListFilter
from frame.records.models import User
from frame.records.roles import Role


def _right_first_time(user: User) -> Q:
    links = AffectedBatch.objects.filter(batch=OuterRef("pk")).exclude(decision="in_error")
    cases = links.exclude(nonconformance__status="cancelled")
    # A failure in imported history has no nonconformance.
    failures = InspectionCard.objects.filter(batch=OuterRef("pk"), verdict="fail")
    return Q(~Exists(cases), ~Exists(failures), status="released")


def _share(year: Year) -> Share:
    return Share.of(select(Batch).during("decided_on", *year.days), right_first_time=True)


HOME = [
    ListFilter(Batch, "right_first_time", ConditionFilter(_("Right first time"), _right_first_time)),
    Rate(
        "right_first_time",
        _("Right first time"),
        _share,
        _("decided batches were released with no nonconformance and no failed result"),
    ),
    FirstStep(
        40,
        _("Fill in the first inspection card"),
        _("Register a batch, then enter its results on its page."),
        (Role.ANALYST,),
        lambda: InspectionCard.objects.filter(sample=None).exclude(status="history").exists(),
        latest_batch,
    ),
]
