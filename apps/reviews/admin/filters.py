"""The filters that the dashboard's links need, added to other apps' lists and so to their endpoints."""

from collections.abc import Callable
from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.utils.module_loading import autodiscover_modules
from django.utils.translation import gettext_lazy as _

from apps.capa.models import AffectedBatch
from apps.inspections.models import InspectionCard
from apps.products.models import Batch
from apps.reviews.dashboard.selection import list_of
from frame.imports.models import Import
from frame.records.filtering import ConditionFilter
from frame.records.models import Listed, User

autodiscover_modules("admin")  # The lists must be registered before they can be added to.


def _add(model: type[Listed], name: str, label: Any, condition: Q | Callable[[User], Q]) -> None:
    for_user = condition if callable(condition) else lambda user: condition
    list_of(model).add_filters((name, ConditionFilter(label, for_user)))


def _right_first_time(user: User) -> Q:
    links = AffectedBatch.objects.filter(batch=OuterRef("pk")).exclude(decision="in_error")
    cases = links.exclude(nonconformance__status="cancelled")
    # A failure in imported history has no nonconformance.
    failures = InspectionCard.objects.filter(batch=OuterRef("pk"), verdict="fail")
    return Q(~Exists(cases), ~Exists(failures), status="released")


_TO_SIGN: dict[type[Listed], Callable[[User], Q]] = {
    Import: lambda user: Q(status="imported") & ~Q(history_from="") & ~Q(uploaded_by=user) & ~Q(run_by=user),
}
for _model, _condition in _TO_SIGN.items():
    _add(_model, "to_sign", _("Waits for a signature, and is not my own work"), _condition)

_add(Batch, "right_first_time", _("Right first time"), _right_first_time)
