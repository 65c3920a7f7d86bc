"""A trend as a chart block: its scale, its limits and no more points than a page can show."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np

from apps.inspections.capability import Trend, bound_of, day_of, placed
from apps.products.models import Stage
from apps.products.trends import Mark
from frame.printing.blocks import Block
from frame.printing.charts import round_ticks

COLUMNS = 250
"""Beyond so many values, each column of the plot shows only its extremes."""
LIMITS = ("lower", "upper", "q")
MARKS = ("pass", "fail", "undetermined", "out_of_trend")
Position = Callable[[float, float], list[float]]


def name_of(trend: Trend) -> str:
    name = trend.characteristic.name
    return name if trend.stage == Stage.RELEASE else f"{name}, {trend.stage.label.lower()}"


def chart(trend: Trend, marks: Sequence[Mark] = ()) -> Block | None:
    points, values = trend.points[~np.isnan(trend.points["value"])], trend.values
    if len(points) < 2:
        return None
    limits = [trend.limits.get(pk) for pk in np.unique(points["limit_id"]).tolist()]
    bounds = [float(end) for limit in limits for name in LIMITS if (end := bound_of(limit, name))]
    ticks = round_ticks(min([float(values.min()), *bounds]), max([float(values.max()), *bounds]))

    def position(index: float, value: float) -> list[float]:
        return [(index + 0.5) / len(points), (value - ticks[0]) / (ticks[-1] - ticks[0])]

    def lines(*fields: str) -> list[list[list[float]]]:
        found = (line for name in fields for line in _limit_lines(trend, points, name, position))
        return [line for line in found if 0 <= line[0][1] <= 1]

    kinds = np.select([points["has_failed"], points["is_unjudged"], points["is_out_of_trend"]], [1, 2, 3])
    labelled = sorted({round((len(points) - 1) * share) for share in (0.04, 0.27, 0.5, 0.73, 0.96)})
    return {
        "kind": "chart",
        "text": f"{name_of(trend)} ({trend.unit})" if trend.unit else name_of(trend),
        "y_ticks": [[position(0, tick)[1], f"{tick:.10g}"] for tick in ticks],
        "x_ticks": [[position(i, 0)[0], day_of(points["at"][i]).isoformat()] for i in labelled],
        "limits": lines(*LIMITS),
        "alerts": lines("alert_lower", "alert_upper"),
        "events": [[index / len(points), label] for index, label in placed(marks, points).items()],
        "points": [
            {
                "at": position(i, float(values[i])),
                "mark": MARKS[kinds[i]],
                "is_bound": bool(points["is_bound"][i]),
            }
            for i in _thinned(values, 2 * kinds + points["is_bound"])
        ],
    }


def _limit_lines(
    trend: Trend, points: np.ndarray, name: str, position: Position
) -> Iterator[list[list[float]]]:
    """Draw a limit over the points that it judged, so that a change of specification shows as a step."""
    ids = points["limit_id"]
    runs = pairwise([*np.flatnonzero(np.diff(ids, prepend=-1)).tolist(), len(ids)])
    for bound, same in groupby(runs, lambda run: bound_of(trend.limits.get(ids[run[0]]), name)):
        if bound:
            starts, ends = zip(*same, strict=True)
            yield [position(starts[0] - 0.5, float(bound)), position(ends[-1] - 0.5, float(bound))]


def _thinned(values: np.ndarray, looks: np.ndarray) -> list[int]:
    """Keep each column's lowest and highest value, and the last that has each of the `looks`."""
    columns = np.arange(len(values)) * COLUMNS // len(values)
    _kinds, from_the_end = np.unique((looks * COLUMNS + columns)[::-1], return_index=True)
    kept = set((len(values) - 1 - from_the_end).tolist())
    for start, end in pairwise([*np.flatnonzero(np.diff(columns, prepend=-1)).tolist(), len(values)]):
        kept |= {start + int(values[start:end].argmin()), start + int(values[start:end].argmax())}
    return sorted(kept)
