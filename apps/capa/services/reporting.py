"""Opening nonconformances."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from textwrap import shorten
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.capa.models import Nonconformance, TimeLimits
from apps.capa.services.batches import hold_batches, query_other_products
from apps.capa.services.changes import announce, change, search_terms
from apps.capa.services.suggestions import queue_suggestions
from apps.products.models import Batch
from frame.evidence.services import attach_file
from frame.records.acting import service
from frame.records.models import User
from frame.records.refusals import Refused
from frame.records.tables import insert_all
from frame.site.numbers import Series

NUMBERS = Series("NC", _("Nonconformances"))
EARLIEST_YEAR = 1900
CLOCK_DRIFT = timedelta(minutes=10)


def open_nonconformances(
    user: User, reports: Iterable[tuple[Nonconformance, Sequence[Batch]]], *, at: datetime | None = None
) -> list[Nonconformance]:
    """Store each (unsaved case, its batches) in a fixed number of queries. Call it inside a service.

    The batches are held, the events published and the suggestions queued. Give each case its `title`,
    `description` and `origin`, and any other field of the report.
    """
    reports = list(reports)
    if not reports:
        return []
    cases = _store(user, reports, at)
    announce(cases, None)
    return cases


def _store(
    user: User, reports: list[tuple[Nonconformance, Sequence[Batch]]], at: datetime | None
) -> list[Nonconformance]:
    at = at or timezone.now()
    day = timezone.localdate(at)
    due_on = day + timedelta(days=TimeLimits.current().investigation_days)
    for (case, batches), number in zip(reports, NUMBERS.draw(len(reports), day), strict=True):
        case.number, case.reported_by, case.reported_at, case.due_on = number, user, at, due_on
        case.title, case.description = as_title(case.title), case.description[:10_000]
        if case.product_id is None and len({batch.product_id for batch in batches}) == 1:
            case.product = batches[0].product
        case.terms = search_terms(case, batches)
    cases = insert_all(case for case, _batches in reports)
    hold_batches(user, [(case, batch) for case, batches in reports for batch in batches])
    queue_suggestions(cases)
    return cases


def as_title(text: str, width: int = 200) -> str:
    """Shorten at a word's end, or anywhere in a script that has no spaces."""
    text = " ".join(text.split())
    if len(text) <= width:
        return text
    short = shorten(text, width, placeholder="…")
    return short if len(short) > width // 2 else text[: width - 1] + "…"


@service()
def report_nonconformance(
    user: User,
    *,
    batches: Sequence[Batch] = (),
    other_products: bool = False,
    attachments: Sequence[Any] = (),
    at: datetime | None = None,
    **fields: Any,
) -> Nonconformance:
    case = Nonconformance(**fields)
    case.clean_fields(exclude=["number"])
    check_times(case)
    query_other_products(case, batches, other_products)
    _store(user, [(case, batches)], at)
    for file in attachments:
        attach_file(user, case, file=file)
    return case


@service()
def correct_report(
    user: User, case: Nonconformance, *, reason: str, other_products: bool = False, **fields: Any
) -> Nonconformance:
    product = case.product_id
    check_times(change(case, **fields))
    query_other_products(case, case.batches, other_products or case.product_id == product)
    queue_suggestions([case])
    return case


def check_times(case: Nonconformance) -> None:
    for name in ("reported_at", "occurred_at", "noticed_at"):
        if time := getattr(case, name):
            if time.year < EARLIEST_YEAR:
                raise Refused(
                    {name: _("This time is before %(year)d. Check the year.") % {"year": EARLIEST_YEAR}}
                )
            if time > timezone.now() + CLOCK_DRIFT:
                raise Refused({name: _("This time is in the future.")})
    # History keeps its dates as they were written, where one may be a day and the other a time.
    if not case.is_history and case.occurred_at and case.noticed_at and case.noticed_at < case.occurred_at:
        raise Refused({"noticed_at": _("It cannot have been noticed before it occurred.")})
