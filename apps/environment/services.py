"""Keeping sampling points, taking samples and recording organisms."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.environment.models import Isolate, SamplingPoint
from apps.environment.samples import changed, impact, new_sample
from apps.environment.schedule import find_missed
from qms import sdk


@sdk.service()
def add_point(user: sdk.User, *, products: Sequence[sdk.Product] = (), **values: Any) -> SamplingPoint:
    point = sdk.save(SamplingPoint(), **values)
    point.products.set(products)
    return point


def _end_the_schedule(point: SamplingPoint) -> SamplingPoint:
    """Record what was missed under it, so that a new schedule hides nothing."""
    find_missed(SamplingPoint.objects.filter(pk=point.pk))
    point.scheduled_from = timezone.localdate()
    return point


@sdk.service()
def change_point(
    user: sdk.User, point: SamplingPoint, *, products: Sequence[sdk.Product], reason: str, **values: Any
) -> SamplingPoint:
    if values["every_days"] != point.every_days:
        _end_the_schedule(point)
    point.products.set(products)
    return sdk.save(point, **values)


@sdk.service()
def retire_point(user: sdk.User, point: SamplingPoint, *, reason: str) -> SamplingPoint:
    return sdk.save(_end_the_schedule(point))


@sdk.service()
def restore_point(user: sdk.User, point: SamplingPoint, *, reason: str) -> SamplingPoint:
    return sdk.save(point, scheduled_from=timezone.localdate())


@sdk.service()
def take_sample(user: sdk.User, point: SamplingPoint, *, taken_at: datetime) -> sdk.Sample:
    if earlier := point.samples.filter(taken_at=taken_at).first():
        raise sdk.Refused({"taken_at": _("%(sample)s was taken at this time.") % {"sample": earlier.number}})
    sample = sdk.register_sample(new_sample(point, taken_at))
    changed(user, [sample])
    return sample


@sdk.service()
def add_organism(user: sdk.User, sample: sdk.Sample, *, organism: str, **values: Any) -> sdk.Sample:
    isolate = Isolate(
        sample=sample,
        point_id=sample.record_id,
        organism=" ".join(organism.split()),
        identified_by=user,
        **values,
    )
    if isolate.is_objectionable and not sample.is_history:
        found = impact(sample)
        title = _("%(organism)s found in %(sample)s") % {"organism": isolate.organism, "sample": sample}
        isolate.nonconformance = sdk.Nonconformance(
            title=title, description="\n".join([f"{title}.", *found.remarks]), **found.fields
        )
        sdk.open_nonconformances(user, [(isolate.nonconformance, found.batches)])
    sdk.save(isolate)
    return sample
