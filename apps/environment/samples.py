"""How a result finds its sample, and which batches a failure bears on."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce, TruncDate, Upper
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import Field

from apps.environment.models import Isolate, SamplingPoint
from apps.environment.schedule import find_missed
from qms import sdk


@dataclass(frozen=True)
class Taking:
    point: Annotated[sdk.Name, Field(description="The sampling point's code.")]
    taken_at: Annotated[sdk.Time, Field(description="Results of one point and time are of one sample.")]


def new_sample(point: SamplingPoint, taken_at: datetime, source_system: str = "") -> sdk.Sample:
    sample = sdk.Sample(
        title=str(point), product=point.programme, taken_at=taken_at, source_system=source_system
    )
    sample.record = point
    return sample


def locate(
    user: sdk.User, places: Mapping[Taking, Any], source_system: str
) -> dict[Taking, sdk.Sample | sdk.Refused]:
    """A result of a sample that nobody has recorded yet records it."""
    named = SamplingPoint.objects.alias(upper=Upper("code")).filter(
        upper__in={place.point.upper() for place in places}
    )
    locked = named.select_related("programme").order_by("pk").select_for_update(no_key=True, of=["self"])
    points = {point.code.upper(): point for point in locked}
    known = sdk.Sample.standing(SamplingPoint).filter(
        record_id__in=[point.pk for point in points.values()],
        taken_at__in={place.taken_at for place in places},
    )
    samples: dict[Any, Any] = {
        (sample.record_id, sample.taken_at): sample for sample in known.select_related("product")
    }
    keys, new = {}, {}
    for place in places:
        if point := points.get(place.point.upper()):
            key = keys[place] = point.pk, place.taken_at
            if key not in samples:
                new[key] = new_sample(point, place.taken_at, source_system)
    samples |= zip(new, sdk.register_samples(list(new.values())), strict=True)
    return {
        place: samples[keys[place]]
        if place in keys
        else sdk.Refused({"point": _("There is no sampling point “%(point)s”.") % vars(place)})
        for place in places
    }


def with_days_in_doubt(samples: QuerySet[sdk.Sample]) -> QuerySet[Any]:
    """Give each the days of its point's last good sample before it, `since`, and of the first after it, `until`."""
    good = sdk.Sample.standing(SamplingPoint).filter(record_id=OuterRef("record_id"), cards__verdict="pass")
    good = good.exclude(Exists(Isolate.standing().filter(sample=OuterRef("pk"), is_objectionable=True)))
    before = good.filter(taken_at__lt=OuterRef("taken_at")).order_by("-taken_at").values("taken_at")[:1]
    after = good.filter(taken_at__gt=OuterRef("taken_at")).order_by("taken_at").values("taken_at")[:1]
    return samples.annotate(
        since=TruncDate(Coalesce(Subquery(before), "taken_at")), until=TruncDate(Subquery(after))
    )


def impact(sample: sdk.Sample) -> sdk.Impact:
    point = sample.record
    since, until = with_days_in_doubt(point.samples).values_list("since", "until").get(pk=sample.pk)
    days = {"since": since, "until": until or timezone.localdate()}
    products = list(point.products.all())
    # A batch without a date may have been made on any day until it was released.
    may_be = Q(manufactured_on=None) & (Q(decided_on=None) | Q(decided_on__gte=since))
    made = sdk.Batch.objects.filter(
        Q(manufactured_on__range=list(days.values())) | may_be, product__in=products, source_system=""
    )
    remark = (
        _("It names the batches of %(products)s made from %(since)s to %(until)s, and undated ones.")
        if products
        else _(
            "The point names no product, so no batch is held. Check what was made there from %(since)s to %(until)s."
        )
    )
    return sdk.Impact(
        list(made.exclude(status__in=["rejected", "cancelled"]).select_related("product").order_by("pk")),
        _("%(tests)s beyond the action limit in %(batch)s"),
        [remark % (days | {"products": ", ".join(product.code for product in products)})],
        {"area": point.area, "occurred_at": sample.taken_at},
    )


def _failed_without_naming(batch: int) -> QuerySet[Any]:
    names_it = {"nonconformance__affected__batch": batch}
    failures = (
        sdk.LabInvestigation.objects.filter(card__sample__isnull=False)
        .exclude(status="invalidated")
        .exclude(**names_it)
    )
    organisms = Isolate.standing().filter(nonconformance__isnull=False).exclude(**names_it)
    return failures.values_list("card__sample", flat=True).union(organisms.values_list("sample"))


def against_release(batch: sdk.Batch) -> Iterator[sdk.Blocker]:
    """Find the failures whose cases could not name the batch, as it was registered, dated or made after them."""
    # Failures are few. Given their ids, Postgres does not work out the days of every sample first.
    if not (failed := list(sdk.Kept(batch.pk, _failed_without_naming))):
        return
    samples = sdk.Sample.standing(SamplingPoint).filter(
        pk__in=failed, record_id__in=SamplingPoint.objects.filter(products=batch.product_id).values("pk")
    )
    if not (day := batch.manufactured_on):
        if latest := samples.order_by("taken_at").last():
            text = _(
                "It may have been made while this point was in doubt. "
                "Give its date of manufacture, or justify the release."
            )
            yield sdk.Blocker(text, latest, can_be_justified=True)
        return
    for sample in with_days_in_doubt(samples).filter(Q(until=None) | Q(until__gte=day), since__lte=day):
        text = _(
            "It was made while this point was in doubt. Link it to that nonconformance, or justify the release."
        )
        yield sdk.Blocker(text, sample, can_be_justified=True)


def changed(user: sdk.User, samples: Collection[sdk.Sample]) -> None:
    if live := {sample.record_id for sample in samples if not sample.is_history}:
        find_missed(SamplingPoint.objects.filter(pk__in=live))


ROOMS_AND_WATER = sdk.SampleKind(SamplingPoint, Taking, locate, impact, changed)
