"""The stability report, and this app's sections of the product quality review and the batch package."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import Max, Min, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.stability import chambers, evaluation
from apps.stability.models import Condition, Drafted, Pull, Report, Study, TrendWarning
from apps.stability.series import Series, read_series
from qms import sdk
from qms.sdk import blocks

TONES = {"fail": "bad", "undetermined": "warn"}
STUDY_FIELDS = {"number": 2, "batch__number": 1.6, "pack": 2, "protocol": 2, "started_on": 1.6, "status": 1.5}
WARNING_FIELDS = {"self": 3, "text": 4, "status": 1.4, "reason": 3}
FAILURE_FIELDS = {
    "number": 1.8,
    "card__sample": 4,
    "characteristic__name": 1.8,
    "reported": 1.3,
    "status": 1.8,
    "nonconformance": 1.8,
}
MOST_TIME_POINTS = 9
"""So many fit across a page."""


def result_tables(series: Iterable[Series]) -> Iterator[tuple[str, list[str], list[list[Any]]]]:
    """Yield a title, headings and rows for each study and condition."""
    grouped = defaultdict(list)
    for each in series:
        grouped[each.study, each.condition.name].append(each)
    for (study, condition), tests in grouped.items():
        points = sorted({value.pull.months for each in tests for value in each.values})
        for start in range(0, len(points), MOST_TIME_POINTS):
            shown = points[start : start + MOST_TIME_POINTS]
            title = f"{study}: {study.batch.number}, {study.pack}, {condition}"
            yield title, result_headings(shown), [result_row(each, shown) for each in tests]


def result_headings(points: list[float]) -> list[str]:
    return [str(_("Test")), str(_("Limit")), *(_("Month %(months)g") % {"months": month} for month in points)]


def result_row(series: Series, points: list[float]) -> list[Any]:
    cells = {value.pull.months: _cell(value) for value in series.values}
    return [series.limit.name, series.limit.requirement, *map(cells.get, points)]


def _cell(value: Any) -> Any:
    if value.verdict in TONES:
        return sdk.Badge(
            f"{value.text} ({_('failed') if value.verdict == 'fail' else _('undetermined')})",
            TONES[value.verdict],
        )
    return value.text


def failures_of(studies: QuerySet[Study]) -> QuerySet[Any]:
    return sdk.LabInvestigation.objects.filter(card__sample__pull__study__in=studies)


def cards_of(studies: QuerySet[Study]) -> QuerySet[Any]:
    return sdk.InspectionCard.objects.filter(sample__pull__study__in=studies)


def warnings_of(studies: QuerySet[Study]) -> QuerySet[TrendWarning]:
    return TrendWarning.objects.filter(pull__study__in=studies).exclude(status=TrendWarning.Status.LAPSED)


def studies_in(report: Report) -> QuerySet[Study]:
    return Study.standing().filter(protocol=report.protocol_id)


def _results(studies: QuerySet[Study], series: list[Series]) -> Iterator[Any]:
    for title, headings, rows in result_tables(series):
        yield blocks.heading(title, 2)
        yield blocks.table({name: 1.7 if index < 2 else 1 for index, name in enumerate(headings)}, rows)
    pulls = Pull.objects.filter(study__in=studies, opens_on__lte=timezone.localdate()) | Pull.objects.filter(
        study__in=studies, sample__isnull=False
    )
    pulls = pulls.select_related("study", "condition", "sample").order_by("study", "due_on", "pk")
    complete = set(cards_of(studies).filter(is_complete=True).values_list("sample", flat=True))
    odd = [pull for pull in pulls if pull.sample_id not in complete or pull.is_outside_its_window]
    yield blocks.heading(_("Time points that lack results, or were pulled outside their window"), 2)
    yield blocks.table(
        {_("Pull"): 5, _("Due"): 1.6, _("Status"): 2.5, _("Timing"): 2.5},
        ([pull, pull.due_on, pull.get_status_display(), pull.timing] for pull in odd),
    )
    yield from _findings(failures_of(studies), warnings_of(studies))


def _findings(failures: QuerySet[Any], warnings: QuerySet[TrendWarning]) -> Iterator[Any]:
    yield blocks.heading(_("Investigated failures"), 2)
    yield blocks.listing(failures, "opened_at", FAILURE_FIELDS)
    yield blocks.heading(_("Warnings of trend"), 2)
    yield blocks.listing(warnings, "pull", WARNING_FIELDS)


def _chart(estimate: evaluation.Estimate) -> Any:
    line, bounds, limits = estimate.curves()
    values = [value for each in estimate.used for value in each.values if value.number is not None]
    points = [
        (value.months, number, value.verdict)
        for value in values
        for number in value.repeats or [value.number or 0]
    ]
    return sdk.scatter(
        f"{estimate.title} ({estimate.latest.limit.requirement})", points, [line], bounds, limits
    )


def _chambers(report: Report) -> Iterator[Any]:
    rows = []
    lines = Condition.objects.filter(protocol=report.protocol_id, chamber__isnull=False)
    for line in lines.select_related("chamber__stream"):
        pulled = Pull.objects.filter(condition=line, study__in=studies_in(report), sample__isnull=False)
        days = pulled.aggregate(first=Min("study__started_on"), last=Max("sample__taken_at"))
        if days["last"] and days["first"] <= timezone.localdate(days["last"]):
            rows.append(
                chambers.temperature_row(line.chamber, days["first"], timezone.localdate(days["last"]))
            )
    if rows:
        yield from (
            blocks.heading(_("Chambers")),
            blocks.table(chambers.COLUMNS, rows),
            blocks.remark(chambers.METHOD),
        )


def written(report: Report, series: list[Series]) -> sdk.Document:
    studies, estimates = studies_in(report), evaluation.evaluate(series)
    content = [
        blocks.facts_of(
            report, "protocol", "protocol__title", "protocol__product", "proposed_months", "authors"
        ),
        blocks.heading(_("Conclusion")),
        blocks.paragraph(report.conclusion),
        blocks.heading(_("Shelf life")),
        blocks.table(
            evaluation.COLUMNS, [each.row() for each in estimates], _("There are no long-term results.")
        ),
        blocks.remark(evaluation.METHOD),
        *(_chart(each) for each in estimates if each.fit),
        blocks.remark(
            _(
                "Months run along each chart. The solid line decides. Its bound is dotted, and the limit dashed."
            )
        ),
        blocks.heading(_("Studies and results")),
        blocks.listing(studies, "started_on", STUDY_FIELDS),
        *_results(studies, series),
        *_chambers(report),
        *sdk.Evidence([report]).signatures(),
    ]
    watermark = "" if report.status == Drafted.APPROVED else report.get_status_display()
    return sdk.Document(_("Stability report"), f"{report}, {report.protocol.product}", content, watermark)


REPORT = sdk.DocumentType(
    "stability_report",
    _("Stability report"),
    Report,
    lambda report, printing: written(report, evaluation.series_of(report.protocol)),
    _("Stability report (PDF)"),
    readers=sdk.QUALITY_READERS,
    endpoint="pdf",
    prefix="STD",
    sources=lambda report: [report.protocol, *studies_in(report), *cards_of(studies_in(report))],
    stands=lambda report, issued: report.status == Drafted.APPROVED,
)


def _of_period(period: Any) -> dict[str, QuerySet[Any]]:
    studies = Study.standing().filter(batch__product=period.product)
    due = Pull.objects.filter(study__in=studies, due_on__range=period.days)
    tested = sdk.ReportableResult.objects.filter(
        period.holds("measured_at"), card__sample__pull__study__in=studies
    )
    return {
        "studies": studies.filter(pk__in=due.values("study"))
        | studies.filter(pk__in=tested.values("card__sample__pull__study")),
        "pulls": due,
        "results": tested,
        "failures": failures_of(studies).filter(period.holds("opened_at"))
        | failures_of(studies).filter(card__in=tested.values("card")),
        "warnings": warnings_of(studies).filter(pull__sample__cards__in=tested.values("card")),
    }


def _review_figures(period: Any) -> Iterator[sdk.Figure]:
    found = _of_period(period)
    yield sdk.Figure("stability.studies", _("Stability studies"), found["studies"])
    if found["studies"].exists():
        yield sdk.Figure("stability.pulls", _("Stability pulls due"), found["pulls"], "status", grows=True)
        yield sdk.Figure("stability.results", _("Stability results"), found["results"], "verdict", grows=True)
        yield sdk.Figure("stability.failures", _("Stability failures investigated"), found["failures"])
        yield sdk.Figure("stability.warnings", _("Stability warnings"), found["warnings"])


def _review(period: Any) -> Iterator[Any]:
    found = _of_period(period)
    yield blocks.heading(_("Stability"))
    yield blocks.listing(found["studies"], "started_on", STUDY_FIELDS)
    if found["studies"].exists():
        yield from _findings(found["failures"], found["warnings"])


def _package(batch: sdk.Batch) -> Iterator[Any]:
    if studies := Study.standing().filter(batch=batch).select_related("batch", "protocol"):
        yield blocks.heading(_("Stability"))
        yield blocks.remark(_("These are not release results."))
        yield blocks.listing(studies, "started_on", STUDY_FIELDS)
        yield from _results(studies, read_series(studies))


def _records(batch: sdk.Batch) -> list[Any]:
    studies = Study.standing().filter(batch=batch)
    return [*studies, *cards_of(studies), *failures_of(studies), *warnings_of(studies)] if studies else []


SECTIONS = [
    sdk.ReviewSection(65, _review, figures=_review_figures),
    sdk.PackageSection(75, _package, _records),
]
