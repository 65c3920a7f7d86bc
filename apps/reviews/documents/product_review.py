"""The product quality review: a period's figures, and what QA wrote about them."""

from collections.abc import Iterator
from statistics import fmean, stdev
from typing import Any

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from apps.capa.models import Action, AffectedBatch, EffectivenessCheck, Nonconformance
from apps.inspections.models import LabInvestigation, ReportableResult
from apps.products.models import Batch, Specification
from apps.records.display import Badge, label_of, labelled
from apps.reviews.documents.blocks import (
    Block,
    Document,
    Noted,
    facts,
    facts_of,
    heading,
    notice,
    paragraph,
    records_table,
    remark,
    table,
)
from apps.reviews.documents.charts import chart, name_of
from apps.reviews.documents.evidence import Evidence
from apps.reviews.documents.nonconformance import ALARM_FIELDS
from apps.reviews.documents.printing import Printing
from apps.reviews.documents.specification_changes import specification_changes
from apps.reviews.models import IssuedDocument, ProductReview
from apps.reviews.trends import Trend, product_trends, within
from apps.streams.models import Alarm

MOST_LISTED = 1000
CAPABLE = 1.33


class Period:
    """The records that a review covers."""

    def __init__(self, review: ProductReview) -> None:
        product, days = review.product, (review.first_day, review.last_day)
        # Beside an OR, Postgres may rescan an IN list for every row. EXISTS is a look-up by index.
        tested = ReportableResult.objects.filter(within("measured_at", *days), card__batch=OuterRef("pk"))
        undated = Q(manufactured_on=None) & (Q(decided_on__range=days) | Exists(tested))
        self.batches = product.batches.filter(Q(manufactured_on__range=days) | undated)
        self.failures = LabInvestigation.objects.filter(
            within("opened_at", *days), card__batch__product=product
        )
        linked = AffectedBatch.objects.filter(batch__product=product, nonconformance=OuterRef("pk"))
        cases = Nonconformance.objects.filter(Q(product=product) | Exists(linked))
        self.cases = cases.filter(within("reported_at", *days))
        of_product = Action.objects.filter(nonconformances__in=cases)
        self.actions = Action.objects.filter(
            Q(pk__in=Action.objects.filter(nonconformances__in=self.cases))
            | Q(pk__in=of_product.filter(done_on__range=days))
        )
        self.checks = EffectivenessCheck.objects.filter(
            Q(action__in=self.actions) | Q(action__in=of_product, decided_on__range=days)
        )
        self.alarms = Alarm.objects.filter(
            within("started_at", *days),
            Q(stream__product=product)
            | Q(monitor__characteristic__product=product)
            | Q(pk__in=Alarm.objects.filter(batches__product=product)),
        )
        self.specifications = product.specifications.filter(
            status__in=[Specification.Status.APPROVED, Specification.Status.HISTORY], effective_on__range=days
        )

    def figures(self) -> list[tuple[Any, Any]]:
        return [
            (_("Batches"), _counted(self.batches, "status")),
            (_("OOS investigations"), _counted(self.failures, "status")),
            (_("Nonconformances"), _counted(self.cases, "status")),
            (_("Actions"), _counted(self.actions, "status")),
            (_("Effectiveness checks"), _counted(self.checks, "status")),
            (_("Alarms"), _counted(self.alarms, "status")),
            (_("Specification versions"), self.specifications.count()),
        ]


def _counts(records: QuerySet[Any], path: str) -> list[tuple[Any, int]]:
    """Count by a choice, or by a related row's text, most frequent first."""
    field = records.model._meta.get_field(path.partition("__")[0])
    counts = records.values_list(path).annotate(count=Count("pk")).order_by("-count", path)
    return [(labelled(field, value) if value else _("Not recorded"), count) for value, count in counts]


def _counted(records: QuerySet[Any], path: str) -> str:
    counts = _counts(records, path)
    parts = "; ".join(f"{label}: {count}" for label, count in counts)
    return f"{sum(count for _label, count in counts)} ({parts})" if counts else "0"


def product_review(review: ProductReview, printing: Printing) -> Document:
    period, is_approved = Period(review), review.status == ProductReview.Status.APPROVED
    trends = product_trends(review.product, review.first_day, review.last_day)
    blocks = [
        None if is_approved else notice(_("Draft: this review is not approved"), tone="warn"),
        facts_of(review, "product", "period", "number", "status", *["authors"] * bool(review.pk)),
        heading(_("Summary")),
        facts(period.figures(), columns=1),
        remark(_("States, such as a batch's status, are as they stood at the time of printing.")),
        *_written(review, "conclusion"),
        *_trends(trends),
        *_failures(period),
        *_nonconformances(period),
        heading(_("Process alarms")),
        _listing(period.alarms.select_related("stream", "monitor"), "started_at", ALARM_FIELDS),
        heading(_("Specification changes")),
        *specification_changes(period.specifications),
        *_written(review, *(name for name in review.SECTIONS if name != "conclusion")),
        *Evidence([review]).signatures(),
        *_batches(period),
    ]
    title, subject = IssuedDocument.Kind.REVIEW.label, f"{review.product.name}, {review.period}"
    return Document(title, subject, blocks, "" if is_approved else _("DRAFT"))


def _listing(records: QuerySet[Any], order: str, fields: dict[str, float]) -> Block:
    return records_table(records.order_by(order, "pk"), fields, MOST_LISTED)


def _written(review: ProductReview, *names: str) -> Iterator[Block]:
    for name in names:
        yield heading(label_of(ProductReview, name))
        yield paragraph(text) if (text := getattr(review, name)) else remark(_("Nothing was written."))


def _trends(trends: list[Trend]) -> Iterator[Block | None]:
    yield heading(_("Trends and capability"))
    columns = {_("Test"): 3.3, _("Batches"): 1.3, _("Mean"): 1.3, _("SD"): 1.3, _("Range"): 2.2}
    columns |= {_("OOS"): 0.85, _("OOT"): 0.85, "Cpk": 1, "Ppk": 2.3}
    yield table(columns, map(_trend_row, trends), _("No results were measured in the period."))
    if trends:
        words = _(
            "One reportable result for each batch, by the day of testing. OOS: out of specification; an invalidated "
            "result does not count. OOT: out of trend. Cpk takes the spread from one batch to the next, and Ppk that "
            "of all. Both assume normal values, and are against the requirement shown. A Ppk below %(low)s is marked."
        )
        yield remark(words % {"low": CAPABLE})
    if charts := list(filter(None, map(chart, trends))):
        yield from charts
        yield remark(
            _("Dashed: specification limit, or Q. Dotted: alert limit. Square: OOS. Triangle: out of trend.")
        )


def _figure(value: float) -> str:
    return f"{value:.4g}" if abs(value) < 1000 else f"{value:.1f}"


def _trend_row(trend: Trend) -> list[Any]:
    values, found = trend.values, trend.capability
    ppk = Noted("", trend.why_no_capability)
    if found:
        shown = f"{found.ppk:.2f}"
        ppk = Noted(
            Badge(_("%(index)s, low") % {"index": shown}, "warn") if float(shown) < CAPABLE else shown,
            _("95%%: %(low).2f to %(high).2f")
            % dict(zip(("low", "high"), found.overall.actual_interval, strict=True)),
        )
    return [
        Noted(name_of(trend), trend.limit and trend.limit.requirement),
        len(trend.points),
        _figure(fmean(values)) if values else None,
        f"{stdev(values):.3g}" if len(values) > 1 else None,
        f"{_figure(min(values))} – {_figure(max(values))}" if values else None,
        Badge(trend.failed, "bad" if trend.failed else "plain"),
        trend.out_of_trend,
        found and f"{found.cpk:.2f}",
        ppk,
    ]


def _failures(period: Period) -> Iterator[Block]:
    yield heading(_("Failures"))
    yield heading(_("Out-of-specification results"), 2)
    fields = {
        "number": 2,
        "card__batch__number": 2,
        "characteristic": 3,
        "reported": 2.4,
        "status": 2,
    }
    yield _listing(period.failures, "opened_at", fields | {"nonconformance": 2.2})
    yield heading(_("Rejected batches"), 2)
    rejected = period.batches.filter(status=Batch.Status.REJECTED)
    yield _listing(rejected, "decided_on", {"number": 1, "manufactured_on": 1, "decided_on": 1})


def _nonconformances(period: Period) -> Iterator[Block | None]:
    yield heading(_("Nonconformances"))
    counted = period.cases.exclude(status=Nonconformance.Status.CANCELLED)
    if counted.exists():
        paths = {
            _("By risk"): "risk",
            _("By category"): "category__label",
            _("By root cause"): "root_causes__label",
        }
        tallies = ((label, _counts(counted, path)) for label, path in paths.items())
        yield facts(
            ((label, "; ".join(f"{k}: {n}" for k, n in counts)) for label, counts in tallies), columns=1
        )
        yield remark(_("Cancelled ones are listed, and left out of these counts."))
    fields = {"number": 2, "title": 4.6, "risk": 1.7, "root_causes": 3, "status": 1.8}
    yield _listing(period.cases, "reported_at", fields)
    yield heading(_("Actions and their effectiveness"))
    fields = {"number": 2.2, "description": 5, "kind": 1.5, "due_on": 1.6, "done_on": 1.6, "status": 1.4}
    yield _listing(period.actions, "pk", fields)
    yield heading(_("Effectiveness checks"), 2)
    yield _listing(
        period.checks, "pk", {"action": 2.2, "criterion": 4, "ends_on": 1.7, "status": 1.8, "reason": 3.6}
    )


def _batches(period: Period) -> Iterator[Block]:
    yield heading(_("Annex: batches made in the period"))
    fields = {"number": 2.4, "manufactured_on": 1.8, "expires_on": 1.6, "specification": 2.2, "status": 2.2}
    yield _listing(period.batches, "manufactured_on", fields | {"decided_on": 2.4})
