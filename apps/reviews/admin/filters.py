"""The filters that the dashboard's links need, added to other apps' lists and so to their endpoints."""

from collections.abc import Callable
from typing import Any

from django.db.models import BigIntegerField, Exists, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce
from django.db.models.lookups import IsNull
from django.utils.module_loading import autodiscover_modules
from django.utils.translation import gettext_lazy as _

from apps.capa.models import Action, AffectedBatch, EffectivenessCheck, Extension, Nonconformance
from apps.capa.models.action import VERDICTS
from apps.capa.models.nonconformance import STAGES
from apps.capa.past import changes_to_investigation
from apps.capa.services.assignments import unowned
from apps.files.models import Import
from apps.inspections.models import InspectionCard, LabInvestigation, Result
from apps.plugins.models import ModelVersion
from apps.products.models import Batch, Hold, Limit, Specification
from apps.records.filtering import ConditionFilter
from apps.records.models import Listed, User
from apps.reviews.dashboard.selection import list_of

autodiscover_modules("admin")  # The lists must be registered before they can be added to.


def _add(model: type[Listed], name: str, label: Any, condition: Q | Callable[[User], Q]) -> None:
    for_user = condition if callable(condition) else lambda user: condition
    list_of(model).add_filters((name, ConditionFilter(label, for_user)))


def _closable(user: User) -> Q:
    open_actions = Action.still_open().filter(nonconformances=OuterRef("pk"))
    undecided = AffectedBatch.waiting().filter(nonconformance=OuterRef("pk"))
    is_minor = Q(status="assessed", risk="minor") & ~Q(origin="oos")
    is_free = ~Exists(open_actions) & ~Exists(undecided)
    is_author = Exists(changes_to_investigation(OuterRef("pk")).filter(actor=user.username))
    return (Q(status="actions") | is_minor) & is_free & ~is_author & Q(proposal="")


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
    Nonconformance: _closable,
    LabInvestigation: lambda user: Q(status="phase_2") | (Q(status="phase_1") & ~Q(findings="")),
    EffectivenessCheck: lambda user: Q(status="due") & ~Q(action__done_by=user),
    Extension: lambda user: Q(status="requested") & ~Q(requested_by=user),
    Specification: lambda user: Q(status="draft") & ~Q(authors=user),
    ModelVersion: lambda user: Q(status="candidate") & ~Q(kind="selector") & ~Q(requested_by=user),
    Import: lambda user: Q(status="imported") & ~Q(history_from="") & ~Q(uploaded_by=user) & ~Q(run_by=user),
}
for _model, _condition in _TO_SIGN.items():
    _add(_model, "to_sign", _("Waits for a signature, and is not my own work"), _condition)

_add(Nonconformance, "cancelled", _("Cancelled"), Q(status="cancelled"))
_add(Nonconformance, "reported_by_me", _("Reported by me"), lambda user: Q(reported_by=user))
_add(Nonconformance, "has_risk", _("Risk assessed"), ~Q(risk=""))
_add(Nonconformance, "to_investigate", _("Investigation not concluded"), Q(status__in=STAGES[:-1]))
_add(Nonconformance, "to_reassign", _("To reassign"), lambda user: Q(status__in=STAGES) & unowned())
_add(Action, "to_reassign", _("To reassign"), lambda user: Q(status="open") & unowned())
_add(LabInvestigation, "to_check", _("Waits for laboratory checks"), Q(status="phase_1", findings=""))
_add(EffectivenessCheck, "judged", _("Has a verdict"), Q(status__in=VERDICTS))
_add(Batch, "right_first_time", _("Right first time"), _right_first_time)
list_of(EffectivenessCheck).add_filters("decided_on")
