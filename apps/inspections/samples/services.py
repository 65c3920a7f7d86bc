"""Registering samples, and taking their results."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.inspections.models import Sample
from apps.inspections.samples.kinds import SampleKind, by_kind
from apps.inspections.services.cards import judge_again, void_reviews
from apps.inspections.services.results import IMPORTERS, SENDERS, Answer, record_results
from apps.inspections.submissions import Fault, Submission
from apps.inspections.worksheets.intake import CLOCK_TOLERANCE
from apps.products.models import Specification
from frame.records.acting import require, save, service
from frame.records.models import User
from frame.records.refusals import Refused
from frame.records.tables import insert_all
from frame.site.current import site
from frame.site.numbers import Series

NUMBERS = Series("SMP", _("Samples"))
Status = Specification.Status


def register_samples(samples: Sequence[Sample]) -> list[Sample | Refused]:
    """Store unsaved samples, each with its record, title, programme and time. Call it inside a service.

    Each is pinned to the version in force when it was taken, or else to the first. One that cannot be stored is
    answered with the reason.
    """
    versions = defaultdict(list)
    for version in Specification.objects.filter(
        product__in={sample.product_id for sample in samples},
        status__in=[Status.APPROVED, Status.HISTORY],
        effective_on__lte=timezone.localdate(),
    ).order_by("effective_on", "version"):
        versions[version.product_id].append(version)
    answers = [_pinned(sample, versions[sample.product_id]) for sample in samples]
    fit = [sample for sample in answers if isinstance(sample, Sample)]
    for sample, number in zip(fit, NUMBERS.draw(len(fit), timezone.localdate()) if fit else (), strict=True):
        sample.number, sample.title = number, sample.title[:300]
    insert_all(fit)
    return answers


def register_sample(sample: Sample) -> Sample:
    (answer,) = register_samples([sample])
    if isinstance(answer, Refused):
        raise answer
    return answer


def _pinned(sample: Sample, versions: list[Specification]) -> Sample | Refused:
    if refusal := _in_the_future(sample.taken_at):
        return refusal
    versions = [version for version in versions if sample.is_history or version.status == Status.APPROVED]
    if not versions:
        return Refused(_("%(programme)s has no specification in force.") % {"programme": sample.product})
    day = timezone.localdate(sample.taken_at)
    by_then = [version for version in versions if (version.effective_on or day) <= day]
    sample.specification = by_then[-1] if by_then else versions[0]
    return sample


def _in_the_future(taken_at: datetime) -> Refused | None:
    is_ahead = taken_at > timezone.now() + CLOCK_TOLERANCE
    return Refused({"taken_at": _("This time is in the future.")}) if is_ahead else None


def locate_samples(
    user: User, kind: SampleKind, times: Iterable[tuple[Any, datetime | None]], source_system: str
) -> Mapping[Any, Sample | Refused]:
    """Find or register the sample of each (place, time of measurement). Call it inside a service."""
    require(user, *(IMPORTERS if source_system else SENDERS))
    if not site().runs(kind.app):
        raise Refused(_("The site has switched this app off."))
    first: dict[Any, datetime | None] = {}
    for place, time in times:
        first[place] = min(filter(None, [first.get(place), time]), default=None)
    return kind.locate(user, first, source_system)


@service(*SENDERS, *IMPORTERS)
def record_sample_results(
    user: User,
    *,
    kind: SampleKind,
    results: Mapping[int, tuple[Any, Submission]],
    source_system: str = "",
    dry_run: bool = False,
    faults: Sequence[Fault] = (),
) -> list[Answer]:
    """Take each (place, result) as `record_results` does. The result's own product and batch are not read."""
    times = [(place, result.measured_at) for place, result in results.values()]
    with transaction.atomic():
        samples, rows, faults = locate_samples(user, kind, times, source_system), {}, list(faults)
        for index, (place, result) in results.items():
            if isinstance(sample := samples[place], Sample):
                rows[index] = replace(result, product=sample.product.code, batch=sample.number)
            else:
                field = next(iter(getattr(sample, "error_dict", [""])))
                faults.append(Fault(index, field, sample.messages[0]))
        answers = record_results(
            user, results=rows, source_system=source_system, dry_run=dry_run, faults=faults, of_samples=True
        )
        transaction.set_rollback(dry_run)
    return answers


@service()
def correct_time(user: User, sample: Sample, *, taken_at: datetime, reason: str) -> Sample:
    """A review covered the results as those of the earlier time, so it is needed again."""
    if refusal := _in_the_future(taken_at):
        raise refusal
    void_reviews(user, save(sample, taken_at=taken_at))
    return _tell_its_kind(user, sample)


@service()
def cancel_sample(user: User, sample: Sample, *, reason: str) -> Sample:
    judge_again(user, save(sample, status=Sample.Status.CANCELLED))
    return _tell_its_kind(user, sample)


def _tell_its_kind(user: User, sample: Sample) -> Sample:
    (kind,) = by_kind([sample])
    kind.changed(user, [sample])
    return sample
