"""What tells a row of a results file from a stored result."""

from collections.abc import Collection, Hashable, Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from typing import Any

from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.inspections.models import InspectionCard, Result
from frame.imports.kinds import Job
from frame.imports.overlap import Traits, local_time
from frame.notation.quantities import split_quantity
from frame.site.kept_rows import Among

_STORED = (
    *("card", "characteristic", "value", "external_id", "measured_at", "entered_at"),
    *("sample", "replicate", "method", "analyst", "corrects", "retest_of", "sender", "source_system"),
)


@lru_cache(maxsize=16384)
def _compared(text: str) -> Hashable:
    quantity = split_quantity(text)
    return (quantity.sign, quantity.number) if quantity and quantity.number is not None else text.casefold()


@lru_cache(maxsize=4096)
def _day_and_minute(moment: datetime, zone: tzinfo | None) -> tuple[date, str | None]:
    local = local_time(moment, zone)
    return local.date(), f"{local:%H:%M}" if local.time() != time() else None


def traits_of(
    job: Job, subject: Hashable, fields: dict[str, Any], *, is_time_assumed: bool = False
) -> Traits:
    """99 and 99.0 % are one value, as a spreadsheet drops zeros; 10:30 may be 10:30:15, and a day any hour."""
    text, moment = fields["value"] or "", fields.get("measured_at")
    day, minute = _day_and_minute(moment, job.zone) if moment and not is_time_assumed else (None, None)
    facts: dict[str, Any] = {
        "stage": fields.get("stage"),
        "sample": fields.get("sample", "").casefold(),
        "minute": minute,
        **{name: bool(fields[name]) for name in ("corrects", "retest_of") if name in fields},
    }
    # A replicate that came without a number was given one, so another number proves nothing.
    remarks = {name: fields.get(name) for name in ("replicate", "method", "analyst")}
    return Traits(
        subject,
        fields.get("external_id", ""),
        day,
        moment,
        facts,
        remarks,
        _compared(text),
        has_time_of_day=bool(facts["minute"]),
    )


def stored_results(job: Job, batches: Collection[str], up_to: int) -> Iterator[Traits]:
    """Yield those of these batches, up to the id of the last one before the import."""
    found = InspectionCard.objects.filter(Among(F("batch__code"), list(batches)))
    cards = {
        row[0]: row[1:] for row in found.values_list("pk", "batch__code", "batch__manufactured_on", "stage")
    }
    for fields in Result.objects.filter(card__in=cards, pk__lte=up_to).order_by("pk").values(*_STORED):
        batch, made_on, stage = cards[fields["card"]]
        is_assumed = _may_be_assumed(fields["measured_at"], fields["entered_at"], made_on)
        traits = traits_of(
            job, (batch, fields["characteristic"]), {**fields, "stage": stage}, is_time_assumed=is_assumed
        )
        traits.name = _("The value %(value)s") % fields
        is_others = not job.is_history and fields["sender"] != job.user.pk
        traits.is_foreign = is_others or fields["source_system"] != job.history_from
        yield traits


def _may_be_assumed(measured_at: datetime, entered_at: datetime, made_on: date | None) -> bool:
    """A result that came without a time has that of its entry or, as history, its batch's day of manufacture."""
    if measured_at.microsecond:
        return abs(entered_at - measured_at) < timedelta(hours=1)
    return made_on is not None and timezone.make_naive(measured_at) == datetime.combine(made_on, time())
