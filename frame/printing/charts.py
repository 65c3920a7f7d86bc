"""Charts for documents, which `chart.typ` draws."""

import math
from collections.abc import Sequence
from typing import Any

from frame.printing.blocks import Block

Curves = Sequence[Sequence[tuple[float, float]]]


def round_ticks(lowest: float, highest: float) -> list[float]:
    """Return round numbers that enclose the range."""
    span = max(highest - lowest, abs(highest) * 1e-6) if highest > lowest else abs(highest) or 1
    power = 10 ** math.floor(math.log10(span / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= span / 6)
    first, last = math.floor(lowest / step - 0.1), math.ceil(highest / step + 0.1)
    return [count * step for count in range(max(first, 0) if lowest >= 0 else first, last + 1)]


def scatter(
    title: str, points: Sequence[tuple[Any, Any, str]], solid: Curves, dotted: Curves, dashed: Curves
) -> Block:
    """Draw each (x, y, verdict) as a mark, among curves of three styles."""
    everything: list[Any] = [*points, *(point for curve in (*solid, *dotted, *dashed) for point in curve)]
    xs, ys = (
        round_ticks(min(each[axis] for each in everything), max(each[axis] for each in everything))
        for axis in (0, 1)
    )

    def position(x: float, y: float) -> list[float]:
        return [(x - xs[0]) / (xs[-1] - xs[0]), (y - ys[0]) / (ys[-1] - ys[0])]

    styles = {"curves": solid, "alerts": dotted, "limits": dashed}
    return {
        "kind": "chart",
        "text": title,
        "x_ticks": [[position(x, 0)[0], f"{x:.10g}"] for x in xs],
        "y_ticks": [[position(0, y)[1], f"{y:.10g}"] for y in ys],
        "points": [{"at": position(x, y), "mark": mark, "is_bound": False} for x, y, mark in points],
    } | {
        style: [[position(*point) for point in curve] for curve in curves] for style, curves in styles.items()
    }
