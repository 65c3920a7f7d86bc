"""The product quality review: a period's figures, and what QA wrote about them."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from apps.capa.models import Nonconformance
from apps.records.display import Badge, label_of
from apps.records.services.signing import canonical, digest_of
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
from apps.reviews.period import Period, counts_by
from apps.reviews.trends import CAPABLE, Trend, product_trends

MOST_LISTED = 1000
RESULT_FIELDS = {"card": 3.4, "characteristic": 3, "text": 2, "limit__requirement": 2.6, "measured_at": 2.8}


@dataclass(frozen=True)
class Gathered:
    """All that a review says of the records, read once."""

    totals: dict[str, int]
    summary: list[Block | None]
    details: list[Block | None]
    annex: list[Block | None]

    @property
    def digest(self) -> str:
        return digest_of(canonical(vars(self)))


def gather(review: ProductReview) -> Gathered:
    period = Period(review.product, review.first_day, review.last_day)
    scope = _(
        "Imported history is included. Failures and unjudged results count if they were measured in the period, or "
        "are of its batches. Nonconformances and alarms count by the day on which they began; those that concern only "
        "a consumed lot are in the review of that material. States are as they stood at the time of printing."
    )
    details = [
        *_trends(product_trends(review.product, review.first_day, review.last_day)),
        *_failures(period),
        *_nonconformances(period),
        heading(_("Process alarms")),
        _listing(period.alarms.select_related("stream", "monitor"), "started_at", ALARM_FIELDS),
        heading(_("Specification changes")),
        *specification_changes(period.specifications),
    ]
    summary = [heading(_("Summary")), facts(period.figures(), columns=1), remark(scope)]
    return Gathered(period.totals(), summary, details, list(_batches(period)))


def product_review(review: ProductReview, printing: Printing, gathered: Gathered | None = None) -> Document:
    gathered, is_approved = gathered or gather(review), review.status == ProductReview.Status.APPROVED
    blocks = [
        None if is_approved else notice(_("Draft: this review is not approved"), tone="warn"),
        facts_of(review, "product", "period", "number", "status", *["authors"] * bool(review.pk)),
        *gathered.summary,
        *_written(review, "conclusion"),
        *gathered.details,
        *_written(review, *(name for name in review.SECTIONS if name != "conclusion")),
        *Evidence([review]).signatures(),
        *gathered.annex,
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
    columns |= {_("OOS"): 0.85, _("OOT"): 0.85, "Cpk": 1, "Ppk": 2.6}
    yield table(columns, map(_trend_row, trends), _("No results were measured in the period."))
    if trends:
        words = _(
            "One reportable result for each batch, by the day of testing. OOS: out of specification; an invalidated "
            "result does not count. OOT: out of trend. Cpk takes the spread from one batch to the next, and Ppk that "
            "of all. Both assume normal values, and are against the requirement shown. "
            "A Ppk of %(low)s or more is rated "
            "capable, unless a result failed, was not judged or was given as a bound. A result such as >3000 counts "
            "as its bound, and one such as <0.05 as its limit says."
        )
        yield remark(words % {"low": CAPABLE})
    if charts := list(filter(None, map(chart, trends))):
        yield from charts
        yield remark(
            _(
                "Dashed: specification limit, or Q. Dotted: alert limit. Square: OOS. Triangle: out of trend. "
                "Question mark: not judged. Ring: given as a bound."
            )
        )


def _figure(value: float) -> str:
    return f"{value:.4g}" if abs(value) < 1000 else f"{value:.1f}"


def _trend_row(trend: Trend) -> list[Any]:
    values, found = trend.values, trend.capability
    ppk = Noted(trend.rating, trend.why_no_capability)
    if found:
        ppk = Noted(
            Badge(f"{found.ppk:.2f}, {trend.rating}", trend.rating.tone),
            _("95%%: %(low).2f to %(high).2f")
            % dict(zip(("low", "high"), found.overall.actual_interval, strict=True)),
        )
    about = [trend.limit.requirement if trend.limit else _("No limit"), *trend.caveats]
    return [
        Noted(name_of(trend), "\n".join(about)),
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
    has_history = period.uninvestigated.exists()
    if period.failures.exists() or not (has_history or period.unjudged.exists()):
        yield _listing(period.failures, "opened_at", fields | {"nonconformance": 2.2})
    elif not has_history:
        yield remark(_("No judged result failed. Those that were not judged are listed below."))
    if has_history:
        yield remark(_("In imported history, and so not investigated in this system:"))
        yield _listing(period.uninvestigated, "measured_at", RESULT_FIELDS)
    yield heading(_("Results not judged"), 2)
    yield _listing(period.unjudged, "measured_at", RESULT_FIELDS)
    yield heading(_("Rejected batches"), 2)
    yield _listing(period.rejected, "decided_on", {"number": 1, "manufactured_on": 1, "decided_on": 1})


def _nonconformances(period: Period) -> Iterator[Block | None]:
    yield heading(_("Nonconformances"))
    counted = period.cases.exclude(status=Nonconformance.Status.CANCELLED)
    if counted.exists():
        paths = {
            _("By risk"): "risk",
            _("By category"): "category__label",
            _("By root cause"): "root_causes__label",
        }
        tallies = ((label, counts_by(counted, path)) for label, path in paths.items())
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
    yield heading(_("Annex: the batches of the period"))
    fields = {"number": 2.4, "manufactured_on": 1.8, "expires_on": 1.6, "specification": 2.2, "status": 2.2}
    yield _listing(period.batches, "manufactured_on", fields | {"decided_on": 2.4, "source_system": 2})
