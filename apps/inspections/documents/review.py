"""Results in a product's review: their trends, what failed and what was not judged."""

from collections.abc import Iterator
from statistics import fmean
from typing import Any

from django.db.models import Exists, OuterRef, Q, Subquery
from django.utils.translation import gettext as _

from apps.inspections.capability import CAPABLE, Trend, product_trends
from apps.inspections.documents.charts import chart, name_of
from apps.inspections.models import InspectionCard, LabInvestigation, ReportableResult, Result, Verdict
from apps.inspections.trends import standing_failure
from apps.products.documents.review import BatchDating, Figure, Period, ReviewSection
from apps.products.models import Batch
from apps.products.trends import marks_of
from frame.printing.blocks import (
    Block,
    Noted,
    heading,
    listing,
    remark,
    table,
)
from frame.records.display import Badge
from frame.records.subqueries import has_any

RESULT_FIELDS = {"card": 3.4, "characteristic": 3, "text": 2, "limit__requirement": 2.6, "measured_at": 2.8}


class _Found:
    """A failure counts if it or its batch is of the period, so none is lost at the turn of a year."""

    def __init__(self, period: Period) -> None:
        is_measured = period.holds("measured_at")
        # Beside an OR, Postgres may rescan an IN list for every row. EXISTS is a look-up by index.
        is_of_batch = Exists(period.batches.filter(pk=OuterRef("card__batch")))
        results = ReportableResult.objects.filter(
            characteristic__in=list(period.product.characteristics.values_list("pk", flat=True))
        )
        covered = period.fixed(
            "doubtful results", results.filter(is_measured | is_of_batch).exclude(verdict=Verdict.PASS)
        )
        self.measured = results.filter(is_measured)
        self.uninvestigated = covered.filter(~standing_failure(), verdict=Verdict.FAIL)
        self.unjudged = covered.filter(verdict=Verdict.UNDETERMINED)
        same = {name: OuterRef(name) for name in ("card", "characteristic", "determination")}
        # Asked by EXISTS, Postgres would read all of the period's results for the sake of a few.
        measured = Subquery(Result.objects.filter(is_measured, **same).values("pk")[:1])
        failures = LabInvestigation.objects.alias(measured=measured).filter(
            period.holds("opened_at") | is_of_batch | Q(measured__isnull=False),
            card__batch__product=period.product,
        )
        self.failures = period.fixed("failures", failures)


def _was_tested(period: Period) -> Q:
    return Q(Exists(ReportableResult.objects.filter(period.holds("measured_at"), card__batch=OuterRef("pk"))))


def _figures(period: Period) -> Iterator[Figure]:
    found = _Found(period)
    # A card that passed has results, so only the few other batches need a look at theirs.
    passed = InspectionCard.objects.filter(batch=OuterRef("pk"), verdict=Verdict.PASS)
    others = period.fixed("not passed", period.product.batches.filter(~Exists(passed)))
    untested = others.filter(~has_any(ReportableResult.objects.filter(card__batch=OuterRef("pk"))))
    untested = period.fixed("untested", untested.exclude(status=Batch.Status.CANCELLED))
    undated = untested.filter(manufactured_on=None, decided_on=None)
    yield Figure("untested", _("Batches with no result"), untested & period.batches)
    yield Figure("undated", _("Left out: batches with no date at all"), undated, grows=True)
    yield Figure("results", _("Results measured"), found.measured, "verdict")
    yield Figure("failures", _("OOS investigations"), found.failures, "status")
    yield Figure("uninvestigated", _("OOS results in imported history"), found.uninvestigated)
    yield Figure("unjudged", _("Results not judged"), found.unjudged)


def _trends(period: Period) -> Iterator[Block | None]:
    trends = product_trends(period.product, *period.days)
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
    marks = marks_of(period.product.pk)
    if charts := [block for trend in trends if (block := chart(trend, marks))]:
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
        _figure(fmean(values.tolist())) if len(values) else None,
        # From the first value, so that equal values give exactly 0.
        _figure((values - values[0]).std(ddof=1)) if len(values) > 1 else None,
        f"{_figure(values.min())} – {_figure(values.max())}" if len(values) else None,
        Badge(trend.failed, "bad" if trend.failed else "plain"),
        trend.out_of_trend,
        found and f"{found.cpk:.2f}",
        ppk,
    ]


def _failures(period: Period) -> Iterator[Block]:
    found = _Found(period)
    yield heading(_("Failures"))
    yield heading(_("Out-of-specification results"), 2)
    fields = {
        "number": 2,
        "card__batch__number": 2,
        "characteristic": 3,
        "reported": 2.4,
        "status": 2,
    }
    has_history = found.uninvestigated.exists()
    if found.failures.exists() or not (has_history or found.unjudged.exists()):
        yield listing(found.failures, "opened_at", fields | {"nonconformance": 2.2})
    elif not has_history:
        yield remark(_("No judged result failed. Those that were not judged are listed below."))
    if has_history:
        yield remark(_("In imported history, and so not investigated in this system:"))
        yield listing(found.uninvestigated, "measured_at", RESULT_FIELDS)
    yield heading(_("Results not judged"), 2)
    yield listing(found.unjudged, "measured_at", RESULT_FIELDS)


SECTIONS = [
    BatchDating(_was_tested),
    ReviewSection(10, _trends),
    ReviewSection(20, _failures, figures=_figures),
]
