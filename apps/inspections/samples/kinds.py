"""What an app declares about its samples."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from apps.inspections.models import Sample
from apps.products.models import Batch
from frame.records.models import User
from frame.records.refusals import Refused
from frame.registry import Hook


@dataclass(frozen=True)
class Impact:
    """What a failure bears on."""

    batches: Sequence[Batch]
    """The nonconformance names and holds them."""
    title: str = ""
    """Of the nonconformance, with the places `%(tests)s` and `%(batch)s`; the second takes the sample."""
    remarks: Sequence[str] = ()
    fields: Mapping[str, Any] = field(default_factory=dict)
    """Further values of the nonconformance, such as its product or area."""


@dataclass(frozen=True, eq=False)
class SampleKind(Hook):
    model: Any
    """What the samples are taken for."""
    place: Any
    """A frozen dataclass, which pydantic checks: the fields by which a row of results names its sample."""
    locate: Callable[[User, Mapping[Any, datetime | None], str], Mapping[Any, Sample | Refused]]
    """Called with the user, each place with its first time of measurement, and the source system of history.

    It answers each place with its sample, which it may register, or with a refusal that names a field.
    """
    impact: Callable[[Sample], Impact]
    changed: Callable[[User, Collection[Sample]], None] = lambda user, samples: None
    """Called, under their locks, once samples have new results or a new time, or were cancelled."""

    @property
    def identity(self) -> str:
        return str(self.model._meta.db_table)


def by_kind(samples: Iterable[Sample]) -> dict[SampleKind, list[Sample]]:
    kinds, found = {kind.identity: kind for kind in SampleKind.all()}, defaultdict(list)
    for sample in samples:
        found[kinds[sample.record_table]].append(sample)
    return found


def impact_of(subject: Batch | Sample) -> Impact:
    if isinstance(subject, Batch):
        return Impact([subject])
    (kind,) = by_kind([subject])
    return kind.impact(subject)
