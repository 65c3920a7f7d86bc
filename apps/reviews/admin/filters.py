"""The filters that the dashboard's links need, added to other apps' lists and so to their endpoints."""

from collections.abc import Callable
from typing import Any

from django.db.models import BigIntegerField, Exists, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce
from django.db.models.lookups import IsNull
from django.utils.module_loading import autodiscover_modules
from django.utils.translation import gettext_lazy as _

from apps.capa.models import AffectedBatch
from apps.inspections.models import InspectionCard, LabInvestigation, Result
from apps.products.models import Batch, Hold, Limit, Specification
from apps.reviews.dashboard.selection import list_of
from frame.imports.models import Import
from frame.records.filtering import ConditionFilter
from frame.records.models import Listed, User

autodiscover_modules("admin")  # The lists must be registered before they can be added to.


def _add(model: type[Listed], name: str, label: Any, condition: Q | Callable[[User], Q]) -> None:
    for_user = condition if callable(condition) else lambda user: condition
    list_of(model).add_filters((name, ConditionFilter(label, for_user)))


def _reviewable(user: User) -> Q:
    own = Result.objects.filter(card=OuterRef("pk"), sender=user, is_calculated=False)
    since_review = own.filter(
        pk__gt=Coalesce(OuterRef("reviewed_through"), 0, output_field=BigIntegerField())
    )
    # Asked card by card. With NOT EXISTS, Postgres reads every result first.
    is_not_own = IsNull(Subquery(since_review.values("pk")[:1]), True)
    return Q(is_not_own, status__in=["open", "changed"], is_complete=True)


def _fully_reviewed(user: User) -> Q:
    reviewed = InspectionCard.objects.filter(
        batch=OuterRef(OuterRef("pk")), stage=OuterRef("stage"), status="reviewed"
    )
    unreviewed = Limit.objects.filter(~Exists(reviewed), specification=OuterRef("specification"))
    holds = Hold.objects.filter(batch=OuterRef("pk"), lifted_at=None)
    is_open = Q(status="in_progress", source_system="", specification__isnull=False)
    return is_open & ~Exists(unreviewed) & ~Exists(holds)


def _right_first_time(user: User) -> Q:
    links = AffectedBatch.objects.filter(batch=OuterRef("pk")).exclude(decision="in_error")
    cases = links.exclude(nonconformance__status="cancelled")
    # A failure in imported history has no nonconformance.
    failures = InspectionCard.objects.filter(batch=OuterRef("pk"), verdict="fail")
    return Q(~Exists(cases), ~Exists(failures), status="released")


_TO_SIGN: dict[type[Listed], Callable[[User], Q]] = {
    InspectionCard: _reviewable,
    Batch: _fully_reviewed,
    LabInvestigation: lambda user: Q(status="phase_2") | (Q(status="phase_1") & ~Q(findings="")),
    Specification: lambda user: Q(status="draft") & ~Q(authors=user),
    Import: lambda user: Q(status="imported") & ~Q(history_from="") & ~Q(uploaded_by=user) & ~Q(run_by=user),
}
for _model, _condition in _TO_SIGN.items():
    _add(_model, "to_sign", _("Waits for a signature, and is not my own work"), _condition)

_add(LabInvestigation, "to_check", _("Waits for laboratory checks"), Q(status="phase_1", findings=""))
_add(Batch, "right_first_time", _("Right first time"), _right_first_time)
