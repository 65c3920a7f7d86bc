"""How one batch differs from the good ones that were made around it."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.stats import t

from analytics.contract import UnusableData
from analytics.drivers.findings import Comparison, Difference
from analytics.drivers.inputs import Batches, Columns, is_known

PEERS, MIN_PEERS = 20, 5
_CHANCE = 0.05


def compare_batch(
    row: int,
    is_good: Iterable[bool],
    numeric: Columns | None = None,
    categorical: Columns | None = None,
    *,
    products: Iterable[Any] | None = None,
) -> Comparison:
    """List the factors in which the batch at `row` lies outside all of the nearest good batches of its product."""
    batches = Batches.read(
        is_good, {} if numeric is None else numeric, {} if categorical is None else categorical, products
    )
    if row not in batches.rows:
        raise UnusableData(f"There are {len(batches.rows)} batches, and no row {row}.")
    at = int(np.argmax(batches.rows == row))
    good = np.flatnonzero(
        (batches.outcome == 1) & (batches.products == batches.products[at]) & (batches.rows != row)
    )
    peers = np.sort(good[np.argsort(np.abs(good - at), kind="stable")[:PEERS]])
    if len(peers) < MIN_PEERS:
        raise UnusableData(
            f"It takes {MIN_PEERS} good batches of the same product, and there are {len(peers)}."
        )
    columns = {
        name: (column[at], column[peers][is_known(column[peers])])
        for name, column in (batches.numeric | batches.categorical).items()
        if is_known(column)[at] and is_known(column[peers]).sum() >= MIN_PEERS
    }
    found = [
        _in_number(name, value, usual, len(columns))
        if name in batches.numeric
        else _in_level(name, value, usual)
        for name, (value, usual) in columns.items()
    ]
    differences = sorted(
        filter(None, found), key=lambda each: (not each.stands_out, -abs(each.distance or 0))
    )
    return Comparison(
        row=row, peers=batches.rows[peers].tolist(), compared=len(columns), differences=differences
    )


def _in_number(name: str, value: float, usual: np.ndarray, compared: int) -> Difference | None:
    if usual.min() <= value <= usual.max():
        return None
    distance = (value - usual.mean()) / usual.std(ddof=1) if usual.min() < usual.max() else None
    # The prediction interval for one more batch, with Bonferroni's correction.
    limit = t.isf(_CHANCE / 2 / compared, len(usual) - 1) * np.sqrt(1 + 1 / len(usual))
    summary = np.quantile(usual, [0, 0.5, 1]).tolist()
    stands_out = distance is None or bool(abs(distance) > limit)
    return Difference(name=name, value=value, usual=summary, distance=distance, stands_out=stands_out)


def _in_level(name: str, value: str, usual: np.ndarray) -> Difference | None:
    """A level of its own stands out only if none of the good batches had one of its own."""
    counts = Counter(usual)
    if value in counts:
        return None
    return Difference(name=name, value=value, usual=list(counts), stands_out=min(counts.values()) > 1)
