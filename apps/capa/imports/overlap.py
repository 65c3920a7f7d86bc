"""What tells a row of a file from a stored nonconformance."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime, time

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.capa.models import Nonconformance
from apps.products.models import Batch
from frame.imports.kinds import Job
from frame.imports.overlap import Traits, local_time
from frame.records.display import plain


def traits_of(
    job: Job, case: Nonconformance, batches: Iterable[Batch], given: Iterable[datetime | None] = ()
) -> Traits:
    """`given` holds a row's times, as its file has them."""
    # A live case is reported today, and keeps the file's date among its details.
    details = case.imported_details
    reported = plain(case.reported_at) if job.is_history else details.get(job.headers.get("reported_at"))
    times = (reported, case.occurred_at, case.noticed_at)
    facts = {
        "reported": reported and reported[: len("2026-03-31")],
        "occurred": _day(case.occurred_at),
        "noticed": _day(case.noticed_at),
        "product": case.product_id,
        "batches": frozenset(batch.pk for batch in batches) or None,
    }
    day = _day(case.reported_at) if job.is_history else None
    traits = Traits(
        case.description,
        case.external_id,
        day,
        times if any(times) else None,
        facts,
        details,
        name=case.number,
    )
    traits.has_time_of_day = any(moment and local_time(moment, job.zone).time() != time() for moment in given)
    return traits


def stored_cases(job: Job, descriptions: set[str], up_to: int) -> Iterator[Traits]:
    """Yield those with these descriptions, up to the id of the last one before the import."""
    cases = Nonconformance.objects.filter(
        source_system=job.history_from, description__in=descriptions, pk__lte=up_to
    )
    for case in cases.order_by("pk").prefetch_related("affected__batch"):
        yield traits_of(job, case, [link.batch for link in case.affected.all()])


def _day(moment: datetime | None) -> date | None:
    return timezone.localdate(moment) if moment else None


def refuse_known_elsewhere(job: Job, rows: list[tuple[int, Nonconformance]], up_to: int) -> None:
    """Stop a log that came in before under another system's name, or as live data, from doubling its cases."""
    others = Nonconformance.objects.exclude(source_system=job.history_from).filter(
        description__in={case.description for _line, case in rows}, pk__lte=up_to
    )
    known = {}
    for other in others.only("number", "description", "external_id", "source_system", "reported_at"):
        known[other.description, other.external_id or plain(other.reported_at)] = other
    for line, case in rows if known else ():
        reported = (
            plain(case.reported_at)
            if job.is_history
            else case.imported_details.get(job.header_of("reported_at"))
        )
        if same := known.get((case.description, case.external_id or reported)):
            cause = (
                _(
                    "This case came in before as %(number)s, history from “%(system)s”. Give that name for this file."
                )
                if same.source_system
                else _(
                    "This case came in before as %(number)s, as live data. Remove the row, or import it so."
                )
            )
            job.refuse(line, "", cause % {"number": same.number, "system": same.source_system})
