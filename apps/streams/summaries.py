"""A stream's figures for a batch or a period: for the batch's page, for grading and for effectiveness checks."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

import numpy as np
from django.db.models import Count, Max, Min, Q
from django.utils.translation import gettext_lazy as _

from apps.capa.evidence import Period
from apps.products import process_data
from apps.products.models import Product
from apps.streams.judging.preparing import Memory, steady
from apps.streams.models import Alarm, BatchSpan, Observation, Stream, Variable
from apps.streams.sources import condition_of
from apps.streams.storage.rows import select

FIGURES = {"mean": _("mean"), "sd": _("standard deviation"), "min": _("lowest"), "max": _("highest")}
STEP_READINGS = 2_000_000
MAX_IN_EVIDENCE = 20
Summary = dict[Variable, dict[str, float]]


def summarise(
    stream: Stream, variables: Sequence[Variable], numbers: range, clause: str, *parameters: Any
) -> Summary:
    """Sum up the steady running among the observations with these numbers that `clause` chooses."""
    told_by = [stream.running_variable] if stream.running_variable else []
    positions, memory = [each.position for each in (*variables, *told_by)], Memory()
    count, total, squares = np.zeros((3, len(variables)))
    origin, lowest, highest = np.full((3, len(variables)), np.nan)
    step = STEP_READINGS // max(max(positions, default=0), 10)
    for first in numbers[::step] if variables else ():
        within = [first, min(first + step, numbers.stop), *parameters]
        rows = select(stream, positions, f"number >= %s AND number < %s AND {clause} ORDER BY number", within)
        readings = steady(rows, condition_of(stream), memory).readings[:, : len(variables)]
        lowest = np.fmin(lowest, np.fmin.reduce(readings, initial=np.nan))
        highest = np.fmax(highest, np.fmax.reduce(readings, initial=np.nan))
        origin = np.where(np.isnan(origin), lowest, origin)  # Squares from zero would lose a small spread.
        count += (~np.isnan(readings)).sum(axis=0)
        total += np.nansum(readings - origin, axis=0)
        squares += np.nansum((readings - origin) ** 2, axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        spread = np.sqrt(np.maximum(squares - total**2 / count, 0) / (count - 1))
        table = np.column_stack([origin + total / count, spread, lowest, highest]).tolist()
    return {
        variable: {name: value for name, value in zip(FIGURES, row, strict=True) if np.isfinite(value)}
        for variable, row in zip(variables, table, strict=True)
    }


def readings_of(variable: Variable, start: datetime, end: datetime) -> tuple[np.ndarray, np.ndarray]:
    """Return a variable's times, in seconds since 1970, and its values, in order and without the missing ones."""
    rows = select(variable.stream, [variable.position], "at >= %s AND at < %s ORDER BY at", [start, end])
    present = rows[np.isfinite(rows.readings[:, 0])]
    return present.at / 1e6, present.readings[:, 0]


def of_span(span: BatchSpan, variables: Sequence[Variable]) -> Summary:
    numbers = range(span.first_number, span.last_number + 1)
    return summarise(span.stream, variables, numbers, "batch_id = %s", span.batch_id)


def numbers_of(streams: Any) -> Any:
    return Variable.objects.filter(stream__in=streams, kind=Variable.Kind.NUMBER).select_related("stream")


def _key(variable: Variable, figure: str) -> str:
    return f"{variable.stream.code}:{variable.name}:{figure}"


class BatchFigures(process_data.Source):
    def offered(self, product: Product) -> dict[str, str]:
        used = BatchSpan.objects.filter(batch__product=product).values("stream")
        return {
            _key(variable, figure): f"{variable.stream.code} {variable.name}, {label}"
            for variable in numbers_of(Stream.objects.filter(Q(product=product) | Q(pk__in=used))).order_by(
                "stream", "position"
            )
            for figure, label in FIGURES.items()
        }

    def figures(self, batch_ids: Collection[int], keys: Collection[str]) -> process_data.Figures:
        keys, wanted = set(keys), defaultdict(list)
        for variable in numbers_of(Stream.objects.filter(code__in={key.partition(":")[0] for key in keys})):
            if any(_key(variable, figure) in keys for figure in FIGURES):
                wanted[variable.stream_id].append(variable)
        found: process_data.Figures = defaultdict(dict)
        spans = BatchSpan.objects.filter(stream__in=wanted, batch__in=batch_ids)
        for span in spans.select_related("stream__running_variable"):
            for variable, values in of_span(span, wanted[span.stream_id]).items():
                named = {_key(variable, figure): value for figure, value in values.items()}
                found[span.batch_id] |= {key: value for key, value in named.items() if key in keys}
        return found


def evidence(stream: Stream, period: Period) -> dict[Any, Any]:
    """Count the alarms, and sum up the variables: of a wide stream, those that its alarms name most often first."""
    observed = Observation.objects.filter(owner_id=stream.pk, at__gte=period.start, at__lt=period.end)
    extent = observed.aggregate(count=Count("number"), first=Min("number"), last=Max("number"))
    alarms = stream.alarms.filter(started_at__gte=period.start, started_at__lt=period.end)
    counts = dict(alarms.values_list("kind").annotate(Count("pk")))
    found: dict[Any, Any] = {_("Observations"): extent["count"]}
    found |= {
        _("Alarms: %(kind)s") % {"kind": kind.label.lower()}: counts.get(kind, 0) for kind in Alarm.Kind
    }
    if extent["count"]:
        named = list(stream.alarms.values_list("variables__0__name", flat=True).order_by("-id")[:1000])
        variables = sorted(numbers_of([stream]), key=lambda variable: -named.count(variable.name))
        numbers = range(extent["first"], extent["last"] + 1)
        summary = summarise(
            stream, variables[:MAX_IN_EVIDENCE], numbers, "at >= %s AND at < %s", period.start, period.end
        )
        for variable, values in summary.items():
            found |= {
                f"{variable.label}, {FIGURES[name]}": values[name]
                for name in ("mean", "sd")
                if name in values
            }
    return found
