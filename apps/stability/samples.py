"""How a result finds its pull, and what follows from it."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime, time
from typing import Annotated

from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import Field

from apps.stability.models import Pull, Storage, Study, spelt_plainly
from apps.stability.trending import check_trends
from qms import sdk


@dataclass(frozen=True)
class TimePoint:
    product: sdk.Name
    batch: sdk.Name
    condition: Annotated[
        sdk.Name, Field(description="Its name in the protocol, or its kind, such as accelerated.")
    ]
    months: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    pack: Annotated[
        sdk.Name | None, Field(description="Needed only where the batch has several studies.")
    ] = None
    study: Annotated[sdk.Name | None, Field(description="Its number, where the pack does not tell.")] = None
    pulled_at: Annotated[sdk.Time | None, Field(description="Read only if the pull is not recorded yet.")] = (
        None
    )


def new_sample(pull: Pull, taken_at: datetime, source_system: str = "") -> sdk.Sample:
    study = pull.study
    sample = sdk.Sample(
        title=f"{study.batch}, {study.pack}, {pull.time_point}",
        product=pull.condition.programme or study.protocol.programme,
        taken_at=taken_at,
        source_system=source_system,
    )
    sample.record = pull
    return sample


def locate(
    user: sdk.User, places: Mapping[TimePoint, datetime | None], source_system: str
) -> dict[TimePoint, sdk.Sample | sdk.Refused]:
    """A result for a pull that nobody has recorded yet records it."""
    codes = {place: sdk.Batch.code_for(place.product, place.batch) for place in places}
    pulls = Pull.objects.filter(
        study__in=Study.standing().filter(batch__code__in=set(codes.values()))
    ).order_by("pk")
    list(pulls.select_for_update(no_key=True).values("pk"))
    of_batch = defaultdict(list)
    for pull in pulls.select_related(
        "study__batch__product", "study__protocol__programme", "condition__programme", "sample__product"
    ):
        of_batch[pull.study.batch.code].append(pull)
    answers: dict[TimePoint, sdk.Sample | sdk.Refused] = {}
    named, new = {}, {}
    for place, measured_at in places.items():
        try:
            pull = _pull_at(place, of_batch[codes[place]])
            if not pull.sample and pull not in new:
                new[pull] = new_sample(pull, _time_of(pull, place, measured_at, source_system), source_system)
                pull.is_timed = bool(place.pulled_at)
            named[place] = pull
        except sdk.Refused as refusal:
            answers[place] = refusal
    registered = dict(zip(new, sdk.register_samples(list(new.values())), strict=True))
    pulled = [pull for pull, sample in registered.items() if isinstance(sample, sdk.Sample)]
    for pull in pulled:
        pull.sample, pull.status = new[pull], Pull.Status.PULLED
    Pull.objects.bulk_update(pulled, ["sample", "status", "is_timed"], batch_size=200)
    return answers | {place: pull.sample or registered[pull] for place, pull in named.items()}


def _pull_at(place: TimePoint, pulls: list[Pull]) -> Pull:
    """Narrow the batch's pulls field by field, so that a refusal names the wrong one and what it could be."""
    if not pulls:
        raise sdk.Refused({"batch": _("%(product)s %(batch)s has no stability study.") % vars(place)})
    names = {
        "study": lambda pull: [pull.study.number],
        "pack": lambda pull: [pull.study.pack],
        "condition": lambda pull: [pull.condition.name, pull.condition.storage],
        "months": lambda pull: [f"{pull.months:g}"],
    }
    for field, names_of in names.items():
        given = f"{place.months:g}" if field == "months" else getattr(place, field)
        known = ", ".join(dict.fromkeys(names_of(pull)[0] for pull in pulls))
        pulls = [
            pull
            for pull in pulls
            if given is None or spelt_plainly(given) in map(spelt_plainly, names_of(pull))
        ]
        if not pulls:
            raise sdk.Refused(
                {field: _("“%(given)s” is not one of: %(known)s.") % {"given": given, "known": known}}
            )
    if len(pulls) > 1:
        choices = "; ".join(f"{pull.study} ({pull.study.pack}, {pull.condition})" for pull in pulls)
        raise sdk.Refused(
            {"study": _("Name the study, pack or condition of one of: %(choices)s.") % {"choices": choices}}
        )
    return pulls[0]


def _time_of(pull: Pull, place: TimePoint, measured_at: datetime | None, source_system: str) -> datetime:
    planned = timezone.make_aware(datetime.combine(pull.due_on, time()))
    at = place.pulled_at or measured_at or (planned if source_system else timezone.now())
    # An initial result is often the release test's, from before storage began.
    earliest = pull.study.started_on if place.pulled_at else pull.opens_on
    if pull.months and timezone.localdate(at) < earliest:
        cause = _(
            "This time point is not due until %(day)s. If it was really pulled early, record the pull first."
        )
        raise sdk.Refused({"months": cause % {"day": pull.due_on}})
    return at


def impact(sample: sdk.Sample) -> sdk.Impact:
    """Only long-term storage stands for what is on the market."""
    pull = sample.record
    batch = pull.study.batch
    fields = {"product": batch.product}
    if pull.condition.storage == Storage.LONG_TERM or pull.months == 0:
        return sdk.Impact(
            [] if batch.is_set_aside else [batch],
            _("Stability failure of %(tests)s in %(batch)s"),
            fields=fields,
        )
    remark = _("This is a significant change away from long-term storage. It holds no batch.")
    return sdk.Impact([], _("Significant change of %(tests)s in %(batch)s"), [remark], fields)


def changed(user: sdk.User, samples: Collection[sdk.Sample]) -> None:
    pulls = Pull.objects.filter(pk__in=[sample.record_id for sample in samples])
    for pull in pulls.filter(sample__status=sdk.Sample.Status.CANCELLED):
        is_wanted = pull.study.status == Study.Status.STARTED
        sdk.save(
            pull,
            sample=None,
            is_timed=False,
            status=Pull.Status.PLANNED if is_wanted else Pull.Status.DROPPED,
        )
    if not all(sample.is_history for sample in samples):
        check_trends(list(pulls))


STABILITY = sdk.SampleKind(Pull, TimePoint, locate, impact, changed)
