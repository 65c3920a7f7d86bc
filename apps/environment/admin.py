"""The lists and pages of rooms and water."""

from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.environment import documents, trends
from apps.environment.models import Isolate, MissedSample, SamplingPoint
from apps.environment.schedule import TAKEN, is_due
from qms import sdk

LATEST = 15


@admin.register(SamplingPoint)
class SamplingPointAdmin(sdk.RecordAdmin):
    menu = sdk.Menu(sdk.LABORATORY, 82, _("Rooms and water"), roles=(sdk.Role.ANALYST,))
    about = _(
        "Where air, surfaces and water are sampled. Open a point to record a sample, and for its trend."
    )
    columns = ["code", "name", "area", "medium", "every_days", "last_sampled", "next_by", "status"]
    facts = [
        "area",
        "medium",
        "programme",
        "every_days",
        "scheduled_from",
        "last_sampled",
        "next_by",
        "products",
    ]
    badges = ["status"]
    shortcuts = [(_("Due"), "due=true")]
    filters = ["area", "medium", "programme", "status", ("due", sdk.ConditionFilter(_("Due"), is_due))]
    search_fields = ["code", "name"]
    ordering = ["code"]

    def rows(self, user: sdk.User) -> QuerySet[Any]:
        samples = sdk.Sample.standing(SamplingPoint).filter(record_id=OuterRef("pk")).order_by("-taken_at")
        return super().rows(user).annotate(sampled_at=Subquery(samples.values("taken_at")[:1]))

    @admin.display(description=_("Last sampled"))
    def last_sampled(self, point: Any) -> Any:
        return point.sampled_at

    @admin.display(description=_("Next sample by"))
    def next_by(self, point: Any) -> Any:
        if point.status != SamplingPoint.Status.ACTIVE or not point.every_days:
            return None
        first, last = point.period_of(timezone.localdate())
        is_done = point.sampled_at and timezone.localdate(point.sampled_at) >= first
        return last + timedelta(point.every_days) if is_done else last


@admin.register(MissedSample)
class MissedSampleAdmin(sdk.RecordAdmin):
    about = _("Each period of a point's schedule that passed without a sample.")
    columns = ["last_day", "point", "point__area", "first_day", "status", "reason"]
    facts = ["point", "point__area", "first_day", "last_day", "reason"]
    badges = ["status"]
    filters = [
        "point",
        "status",
        ("area", sdk.AreaFilter("point__area")),
        "last_day",
        ("was_missed", sdk.ConditionFilter(_("Still without a sample"), lambda user: ~Q(status=TAKEN))),
    ]


@admin.register(Isolate)
class IsolateAdmin(sdk.RecordAdmin):
    columns = [
        "organism",
        "point",
        "point__area",
        "sample__taken_at",
        "colonies",
        "is_objectionable",
        "status",
    ]
    facts = [
        "sample",
        "point",
        "sample__taken_at",
        "colonies",
        "is_objectionable",
        "nonconformance",
        "identified_by",
    ]
    badges = ["status"]
    filters = ["point", "point__area", "is_objectionable", "status"]
    search_fields = ["organism"]


@sdk.panel(SamplingPoint, 10)
def trend(point: SamplingPoint, user: sdk.User) -> sdk.Panel | None:
    found = trends.trends_of(point)
    charts = [chart for each in found for chart in each.charts()]
    return sdk.charts_panel(
        _("Trend"), trends.COLUMNS, [each.row() for each in found], charts, help=trends.METHOD
    )


def _badges(card: Any) -> list[Any]:
    is_alert = any(each.is_beyond_alert for each in card.reportables.all())
    return [sdk.value_of(card, "verdict"), *[sdk.Badge(_("Beyond an alert limit"), "warn")] * is_alert]


@sdk.panel(SamplingPoint, 20)
def samples(point: SamplingPoint, user: sdk.User) -> sdk.Panel | None:
    latest = point.samples.order_by("-taken_at").prefetch_related("cards__reportables")[:LATEST]
    rows = (
        [
            sdk.Link(each.number, each.get_absolute_url()),
            each.taken_at,
            [badge for card in each.cards.all() for badge in _badges(card)],
        ]
        for each in latest
    )
    every = sdk.Link(_("All samples"), sdk.Sample.list_url(point=point.code))
    return sdk.table(_("Latest samples"), [_("Sample"), _("Taken"), _("Verdict")], rows, links=[every])


@sdk.panel(SamplingPoint, 30)
def organisms(point: SamplingPoint, user: sdk.User) -> sdk.Panel | None:
    rows = documents.organism_rows(Isolate.standing().filter(point=point))
    every = sdk.Link(_("Each finding"), Isolate.list_url(point=point.code))
    return sdk.table(_("Organisms found"), documents.ORGANISM_COLUMNS, rows, links=[every])


@sdk.panel(SamplingPoint, 40)
def missed(point: SamplingPoint, user: sdk.User) -> sdk.Panel | None:
    rows = point.missed.exclude(status=TAKEN).order_by("-last_day")
    return sdk.records_table(_("Missed samples"), rows, ["self", "status", "reason"])


@sdk.panel(sdk.Sample, 10)
def isolates(sample: sdk.Sample, user: sdk.User) -> sdk.Panel | None:
    rows = Isolate.objects.filter(sample=sample).order_by("pk")
    return sdk.records_table(
        _("Organisms found"), rows, ["self", "colonies", "is_objectionable", "nonconformance", "status"]
    )
