"""The pictures of a study: the trend, scatter plots, and box plots by lot."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from django.utils.translation import gettext as _

from analytics.contract import Chart, Trace
from apps.drivers.stored import Outcome
from apps.drivers.tables import figure, link_to

LEAST_PLOTTED, MOST_PLOTTED = 4, 8
LEAST_SCATTERS = 2
MOST_TRENDS, MOST_BOXES = 6, 40


def trends(outcome: Outcome) -> Iterator[dict[str, Any]]:
    """Yield a chart for each of the largest products, with the address that each point leads to."""
    values, by_product = outcome.table.numbers[outcome.result], _by_product(outcome)
    steps = {point.row for point in outcome.findings.change_points}
    for product, places in list(by_product.items())[:MOST_TRENDS]:
        rows, own = [outcome.table.rows[place] for place in places], [values[place] for place in places]
        order = [float(at + 1) for at in range(len(places))]
        edges = [0, *(at for at, place in enumerate(places) if place in steps), len(places)]
        levels = [
            float(np.median(np.array(own[a:b], float))) for a, b in pairwise(edges) for _at in range(a, b)
        ]
        traces = [
            Trace(name=_("Result"), style="points", x=order, y=own),
            Trace(name=_("Median between changes"), x=order, y=list(levels)),
        ]
        if set(places) & set(outcome.failed):
            failed = [values[place] if place in outcome.failed else None for place in places]
            traces.append(Trace(name=_("Out of specification"), style="points", x=order, y=failed))
        chart = Chart(
            title=f"{outcome.result}, {product}",
            x_label=_("Batches in order of manufacture, %(first)s to %(last)s")
            % {"first": rows[0].made_on, "last": rows[-1].made_on},
            y_label=outcome.result,
            traces=traces,
        )
        yield {"chart": chart, "links": [link_to(row).url for row in rows]}


def factor_plots(outcome: Outcome) -> dict[str, list[Any]]:
    """Plot the drivers and their rivals, then the best of the rest, and in any case the best lots and numbers."""
    findings, table = outcome.findings, outcome.table
    names = list(dict.fromkeys([*findings.drivers, *(factor.name for factor in findings.factors)]))
    shown = names[: min(max(len(findings.drivers), LEAST_PLOTTED), MOST_PLOTTED)]
    tested = [
        name for name in (*names, *table.labels) if name in table.labels and name not in findings.left_out
    ]
    labels = [
        *(name for name in shown if name in table.labels),
        *tested[:1],
        *(each.name for each in findings.tied_to_product),
    ]
    numbers = [name for name in names if name in table.numbers]
    numbers = [name for place, name in enumerate(numbers) if name in shown or place < LEAST_SCATTERS]
    return {
        "scatters": [_scatter(outcome, name) for name in numbers],
        "boxes": [_boxes(outcome, name) for name in dict.fromkeys(labels)],
    }


def _by_product(outcome: Outcome) -> dict[str, list[int]]:
    """Return the places of each product's batches that have a result, the largest product first."""
    places: dict[str, list[int]] = {}
    for place, value in enumerate(outcome.table.numbers[outcome.result]):
        if value is not None:
            places.setdefault(outcome.table.rows[place].product, []).append(place)
    return dict(sorted(places.items(), key=lambda pair: -len(pair[1])))


def _scatter(outcome: Outcome, name: str) -> Chart:
    factor, values = outcome.table.numbers[name], outcome.table.numbers[outcome.result]
    traces = []
    for product, places in _by_product(outcome).items():
        if pairs := [(x, values[place]) for place in places if (x := factor[place]) is not None]:
            traces.append(
                Trace(name=product, style="points", x=[x for x, _y in pairs], y=[y for _x, y in pairs])
            )
    return Chart(title=name, x_label=name, y_label=outcome.result, traces=traces)


def _boxes(outcome: Outcome, name: str) -> dict[str, Any]:
    """Give each level's extremes, quartiles and median as percentages of the plot's width, in order of first use."""
    groups: dict[str, list[float]] = {}
    for level, value in zip(outcome.table.labels[name], outcome.table.numbers[outcome.result], strict=True):
        if level and value is not None:
            groups.setdefault(level, []).append(value)
    # Where there are too many, those furthest from the rest stay, each weighed by how many batches it has.
    centre = np.median([value for own in groups.values() for value in own])
    kept = set(
        sorted(groups, key=lambda level: -abs(np.median(groups[level]) - centre) * len(groups[level]) ** 0.5)[
            :MOST_BOXES
        ]
    )
    marks = {
        level: np.quantile(own, [0, 0.25, 0.5, 0.75, 1]) for level, own in groups.items() if level in kept
    }
    low, high = np.min(list(marks.values())), np.max(list(marks.values()))
    rows = []
    for level, own in marks.items():
        at = 1 + 98 * (own - low) / (high - low or 1)
        places = dict(
            zip(
                ("least", "lower", "median", "upper", "most", "width"),
                (f"{x:.2f}%" for x in (*at, at[3] - at[1])),
                strict=True,
            )
        )
        rows.append(
            {
                "level": level,
                "count": len(groups[level]),
                "median": figure(own[2]),
                "at": places,
                "marks": ", ".join(map(figure, own)),
            }
        )
    return {"name": name, "rows": rows, "low": figure(low), "high": figure(high), "levels": len(groups)}
