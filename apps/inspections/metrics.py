"""The metrics of batches and of the laboratory."""

from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from apps.capa.models import AffectedBatch
from apps.inspections.models import InspectionCard, LabInvestigation
from apps.products.models import Batch, Product
from frame.metrics.kinds import MedianDays, Number, Rate
from frame.pages.selection import select
from frame.records.filtering import ConditionFilter, ListFilter
from frame.records.models import User

ALIKE: dict[str, Any] = {"by": {"product": "product"}, "topic": _("Batches and the laboratory")}


def _has_a_failed_card() -> Exists:
    """A failure in imported history has neither an investigation nor a nonconformance."""
    return Exists(InspectionCard.objects.filter(batch=OuterRef("pk"), verdict="fail"))


def _right_first_time(user: User) -> Q:
    links = AffectedBatch.objects.filter(batch=OuterRef("pk")).exclude(decision="in_error")
    cases = links.exclude(nonconformance__status="cancelled")
    return Q(~Exists(cases), ~_has_a_failed_card(), status="released")


def _had_oos(user: User) -> Q:
    return Q(Exists(LabInvestigation.objects.filter(card__batch=OuterRef("pk"))) | _has_a_failed_card())


def _made_here(user: User) -> Q:
    return Q(product__kind=Product.Kind.PRODUCT, manufactured_on__isnull=False)


METRICS = [
    ListFilter(Batch, "right_first_time", ConditionFilter(_("Right first time"), _right_first_time)),
    ListFilter(Batch, "had_oos", ConditionFilter(_("Had a result out of specification"), _had_oos)),
    ListFilter(
        Batch, "made_here", ConditionFilter(_("Of a product, with a date of manufacture"), _made_here)
    ),
    Rate(
        "right_first_time",
        _("Right first time"),
        _(
            "Of the batches and lots released or rejected in the period, those released with no failed result and "
            "no nonconformance, cancelled ones aside."
        ),
        select(Batch),
        "decided_on",
        part={"right_first_time": True},
        higher_is_better=True,
        is_headline=True,
        on_dashboard=True,
        **ALIKE,
    ),
    MedianDays(
        "time_to_release",
        _("Time to release"),
        _(
            "The median of the days from manufacture to first release, of the batches first released in the "
            "period. Lots of materials, and batches with no date of manufacture, are left out."
        ),
        select(Batch, made_here=True),
        "released_on",
        start="manufactured_on",
        end="released_on",
        **ALIKE,
    ),
    Rate(
        "oos_rate",
        _("OOS rate"),
        _(
            "Of the batches and lots released or rejected in the period, those that had a result out of "
            "specification at any stage, also if it was invalidated."
        ),
        select(Batch),
        "decided_on",
        part={"had_oos": True},
        **ALIKE,
    ),
    Number(
        "oos_opened",
        _("OOS investigations opened"),
        _(
            "Those opened in the period. A failure in imported history has none. Those of samples, such as "
            "stability pulls, count for the site and for no product."
        ),
        select(LabInvestigation),
        "opened_at",
        **ALIKE,
    ),
    Rate(
        "oos_invalidated",
        _("OOS invalidation rate"),
        _(
            "Of the OOS investigations concluded in the period, those that invalidated the result, typing mistakes "
            "included. Those of samples count for the site and for no product."
        ),
        select(LabInvestigation),
        "concluded_on",
        part={"status": "invalidated"},
        **ALIKE,
    ),
]
