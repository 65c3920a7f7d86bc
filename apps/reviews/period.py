"""The records that a product quality review covers."""

from datetime import date
from typing import Any

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext_lazy as _

from apps.capa.models import Action, AffectedBatch, EffectivenessCheck, Nonconformance
from apps.inspections.models import LabInvestigation, ReportableResult, Result, Verdict
from apps.inspections.trends import standing_failure
from apps.products.models import Batch, Product, Specification
from apps.records.display import labelled
from apps.reviews.trends import within
from apps.streams.models import Alarm

FIGURES = {
    "batches": (_("Batches"), "status"),
    "untested": (_("Batches with no result"), ""),
    "rejected": (_("Rejected batches"), ""),
    "results": (_("Results measured"), "verdict"),
    "failures": (_("OOS investigations"), "status"),
    "uninvestigated": (_("OOS results in imported history"), ""),
    "unjudged": (_("Results not judged"), ""),
    "cases": (_("Nonconformances"), "status"),
    "actions": (_("Actions"), "status"),
    "checks": (_("Effectiveness checks"), "status"),
    "alarms": (_("Alarms"), "status"),
    "specifications": (_("Specification versions"), ""),
    "undated": (_("Left out: batches with no date at all"), ""),
}
"""By attribute of `Period`: its label, and the field by which its count is broken down."""
GROWING = ("actions", "checks", "undated")
"""These grow in the ordinary course of later work, which does not put an approved review in doubt."""


class Period:
    def __init__(self, product: Product, first_day: date, last_day: date) -> None:
        self.product, self.days = product, (first_day, last_day)
        self._find_batches()
        self._find_results()
        self._find_cases()
        self.alarms = Alarm.objects.filter(
            within("started_at", *self.days),
            Q(stream__product=product)
            | Q(monitor__characteristic__product=product)
            | Q(pk__in=Alarm.objects.filter(batches__product=product)),
        )
        self.specifications = product.specifications.filter(
            status__in=[Specification.Status.APPROVED, Specification.Status.HISTORY],
            effective_on__range=self.days,
        )

    def _find_batches(self) -> None:
        # Beside an OR, Postgres may rescan an IN list for every row. EXISTS is a look-up by index.
        results = ReportableResult.objects.filter(card__batch=OuterRef("pk"))
        is_tested = Exists(results.filter(within("measured_at", *self.days)))
        is_decided, batches = Q(decided_on__range=self.days), self.product.batches
        is_of_period = Q(manufactured_on__range=self.days) | (
            Q(manufactured_on=None) & (is_decided | is_tested)
        )
        self.batches = batches.filter(is_of_period)
        self.untested = self.batches.filter(~Exists(results))
        self.rejected = batches.filter(is_of_period | is_decided, status=Batch.Status.REJECTED)
        self.undated = batches.filter(~Exists(results), manufactured_on=None, decided_on=None)

    def _find_results(self) -> None:
        """A failure counts if it or its batch is of the period, so none is lost at the turn of a year."""
        is_measured = within("measured_at", *self.days)
        is_of_batch = Exists(self.batches.filter(pk=OuterRef("card__batch")))
        results = ReportableResult.objects.filter(characteristic__product=self.product)
        self.results = results.filter(is_measured)
        covered = results.filter(is_measured | is_of_batch)
        self.uninvestigated = covered.filter(~standing_failure(), verdict=Verdict.FAIL)
        self.unjudged = covered.filter(verdict=Verdict.UNDETERMINED)
        same = {name: OuterRef(name) for name in ("card", "characteristic", "determination")}
        self.failures = LabInvestigation.objects.filter(
            within("opened_at", *self.days)
            | is_of_batch
            | Exists(Result.objects.filter(is_measured, **same)),
            card__batch__product=self.product,
        )

    def _find_cases(self) -> None:
        linked = AffectedBatch.objects.filter(batch__product=self.product, nonconformance=OuterRef("pk"))
        cases = Nonconformance.objects.filter(Q(product=self.product) | Exists(linked))
        self.cases = cases.filter(within("reported_at", *self.days))
        of_product = Action.objects.filter(nonconformances__in=cases)
        self.actions = Action.objects.filter(
            Q(pk__in=Action.objects.filter(nonconformances__in=self.cases))
            | Q(pk__in=of_product.filter(done_on__range=self.days))
        )
        self.checks = EffectivenessCheck.objects.filter(
            Q(action__in=self.actions) | Q(action__in=of_product, decided_on__range=self.days)
        )

    def figures(self) -> list[tuple[Any, str]]:
        return [(label, _counted(getattr(self, name), path)) for name, (label, path) in FIGURES.items()]

    def totals(self) -> dict[str, int]:
        """Return the counts that an approved review must go on agreeing with."""
        return {name: getattr(self, name).count() for name in FIGURES if name not in GROWING}

    def changes_since(self, totals: dict[str, int]) -> list[str]:
        words = _("%(label)s: %(then)d when it was approved, and %(now)d now.")
        return [
            words % {"label": FIGURES[name][0], "then": totals[name], "now": now}
            for name, now in self.totals().items()
            if totals.get(name, now) != now
        ]


def counts_by(records: QuerySet[Any], path: str) -> list[tuple[Any, int]]:
    """Count by a choice, or by a related row's text, most frequent first."""
    field = records.model._meta.get_field(path.partition("__")[0])
    counts = records.values_list(path).annotate(count=Count("pk")).order_by("-count", path)
    return [(labelled(field, value) if value else _("Not recorded"), count) for value, count in counts]


def _counted(records: QuerySet[Any], path: str) -> str:
    if not path:
        return str(records.count())
    counts = counts_by(records, path)
    parts = "; ".join(f"{label}: {count}" for label, count in counts)
    return f"{sum(count for _label, count in counts)} ({parts})" if counts else "0"
