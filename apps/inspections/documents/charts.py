"""A trend as a chart block: its scale, its limits and no more points than a page can show."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from django.utils import timezone

from apps.inspections.capability import Point, Trend, bound_of, placed
from apps.inspections.models import Verdict
from apps.products.models import Stage
from apps.products.trends import Mark
from frame.printing.blocks import Block
from frame.printing.charts import round_ticks

COLUMNS = 250
"""Beyond so many values, each column of the plot shows only its extremes."""
LIMITS = ("lower", "upper", "q")
Position = Callable[[float, float], list[float]]


def name_of(trend: Trend) -> str:
    name = trend.characteristic.name
    return name if trend.stage == Stage.RELEASE else f"{name}, {trend.stage.label.lower()}"


def chart(trend: Trend, marks: Sequence[Mark] = ()) -> Block | None:
    points, values = [point for point in trend.points if point.value is not None], trend.values
    if len(points) < 2:
        return None
    limits = {point.limit for point in points if point.limit}
    bounds = [float(end) for limit in limits for name in LIMITS if (end := bound_of(limit, name))]
    ticks = round_ticks(min(values + bounds), max(values + bounds))

    def position(index: float, value: float) -> list[float]:
        return [(index + 0.5) / len(points), (value - ticks[0]) / (ticks[-1] - ticks[0])]

    def lines(*fields: str) -> list[list[list[float]]]:
        found = (line for name in fields for line in _limit_lines(points, name, position))
        return [line for line in found if 0 <= line[0][1] <= 1]

    labelled = sorted({round((len(points) - 1) * share) for share in (0.04, 0.27, 0.5, 0.73, 0.96)})
    return {
        "kind": "chart",
        "text": f"{name_of(trend)} ({trend.unit})" if trend.unit else name_of(trend),
        "y_ticks": [[position(0, tick)[1], f"{tick:.10g}"] for tick in ticks],
        "x_ticks": [[position(i, 0)[0], timezone.localdate(points[i].at).isoformat()] for i in labelled],
        "limits": lines(*LIMITS),
        "alerts": lines("alert_lower", "alert_upper"),
        "events": [[index / len(points), label] for index, label in placed(marks, points).items()],
        "points": [
            {"at": position(i, values[i]), "mark": _mark(points[i]), "is_bound": points[i].is_bound}
            for i in _thinned(points, values)
        ],
    }


def _mark(point: Point) -> str:
    return "out_of_trend" if point.is_out_of_trend and point.verdict == Verdict.PASS else point.verdict


def _limit_lines(points: list[Point], name: str, position: Position) -> Iterator[list[list[float]]]:
    """Draw a limit over the points that it judged, so that a change of specification shows as a step."""
    start = 0
    for bound, judged in groupby(bound_of(point.limit, name) for point in points):
        end = start + len(list(judged))
        if bound:
            yield [position(start - 0.5, float(bound)), position(end - 0.5, float(bound))]
        start = end


def _thinned(points: list[Point], values: list[float]) -> list[int]:
    """Keep each column's lowest and highest value, and one of each mark."""
    kept: set[int] = set()
    for _column, members in groupby(range(len(points)), lambda index: index * COLUMNS // len(points)):
        indices = list(members)
        kept |= {min(indices, key=values.__getitem__), max(indices, key=values.__getitem__)}
        kept |= set({(_mark(points[index]), points[index].is_bound): index for index in indices}.values())
    return sorted(kept)
