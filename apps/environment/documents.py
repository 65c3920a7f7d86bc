"""Rooms and water in the product quality review and the batch package: the points where the product is made."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

from django.db.models import Count, Max, Min, Q, QuerySet
from django.db.models.functions import Lower
from django.utils.translation import gettext_lazy as _

from apps.environment.models import Isolate, MissedSample, SamplingPoint
from qms import sdk
from qms.sdk import blocks

AROUND = timedelta(7)
FAILURE_FIELDS = {
    "number": 2,
    "card__sample": 4,
    "card__sample__taken_at": 2.4,
    "reported": 1.4,
    "status": 2,
    "nonconformance": 2,
}


class Findings:
    def __init__(self, product: sdk.Product, first_day: date, last_day: date) -> None:
        self.points = SamplingPoint.objects.filter(products=product).select_related("area").order_by("code")
        in_period = sdk.within("taken_at", first_day, last_day)
        self.samples = sdk.Sample.standing(SamplingPoint).filter(
            in_period, record_id__in=self.points.values("pk")
        )
        self.failures: QuerySet[Any] = sdk.LabInvestigation.objects.filter(card__sample__in=self.samples)
        missed = MissedSample.objects.filter(
            point__in=self.points, first_day__lte=last_day, last_day__gte=first_day
        )
        self.missed = missed.exclude(status=MissedSample.Status.TAKEN)
        self.isolates = Isolate.standing().filter(sample__in=self.samples)

    def blocks(self) -> Iterator[Any]:
        matches = {
            "every": Q(),
            "passed": Q(cards__verdict="pass"),
            "alert": Q(cards__reportables__is_beyond_alert=True, cards__reportables__verdict="pass"),
            "failed": Q(cards__verdict="fail"),
        }
        counted = self.samples.values_list("record_id").annotate(
            **{name: Count("pk", distinct=True, filter=where) for name, where in matches.items()}
        )
        counts = {
            pk: [every, alert, failed, every - passed - failed]
            for pk, every, passed, alert, failed in counted
        }
        missed = dict(self.missed.values_list("point").annotate(Count("pk")))
        yield blocks.table(
            {
                _("Point"): 4,
                _("Area"): 3,
                _("Samples"): 1.4,
                _("Beyond alert"): 1.4,
                _("Beyond action"): 1.4,
                _("No verdict"): 1.4,
                _("Missed"): 1.3,
            },
            (
                [point, point.area, *counts.get(point.pk, [0] * 4), missed.get(point.pk, 0)]
                for point in self.points
            ),
        )
        yield blocks.heading(_("Investigated failures"), 2)
        yield blocks.listing(self.failures, "opened_at", FAILURE_FIELDS)
        yield blocks.heading(_("Organisms found"), 2)
        yield blocks.table(dict.fromkeys(ORGANISM_COLUMNS, 1), organism_rows(self.isolates))


ORGANISM_COLUMNS = [_("Organism"), _("Samples"), _("As objectionable"), _("Last found")]


def organism_rows(isolates: QuerySet[Isolate]) -> list[Any]:
    found = isolates.values(name=Lower("organism")).annotate(
        spelt=Min("organism"),
        times=Count("pk"),
        objectionable=Count("pk", filter=Q(is_objectionable=True)),
        last=Max("sample__taken_at"),
    )
    return list(found.order_by("-times", "name").values_list("spelt", "times", "objectionable", "last"))


def _review_figures(period: Any) -> Iterator[sdk.Figure]:
    found = Findings(period.product, *period.days)
    if found.points.exists():
        cards = sdk.InspectionCard.objects.filter(sample__in=found.samples)
        yield sdk.Figure("environment.samples", _("Samples of rooms and water"), found.samples, grows=True)
        yield sdk.Figure("environment.tested", _("Of those, with results"), cards, "verdict", grows=True)
        yield sdk.Figure("environment.failures", _("Action limits exceeded"), found.failures)
        yield sdk.Figure("environment.missed", _("Samples missed"), found.missed, grows=True)
        yield sdk.Figure("environment.organisms", _("Organisms found"), found.isolates, grows=True)


def _review(period: Any) -> Iterator[Any]:
    found = Findings(period.product, *period.days)
    yield blocks.heading(_("Rooms and water"))
    yield from found.blocks() if found.points else [blocks.remark(_("No sampling point names this product."))]


def _package(batch: sdk.Batch) -> Iterator[Any]:
    if day := batch.manufactured_on:
        found = Findings(batch.product, day - AROUND, day + AROUND)
        if found.points:
            yield blocks.heading(_("Rooms and water"))
            yield blocks.remark(
                _("The points where the product is made, from a week before its manufacture to a week after.")
            )
            yield from found.blocks()


SECTIONS = [sdk.ReviewSection(66, _review, figures=_review_figures), sdk.PackageSection(76, _package)]
