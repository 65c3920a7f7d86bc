"""Every input that a product offers, those that a set-up may use, and their values."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from django.utils.translation import gettext as _

from apps.grading.inputs import results, streams
from apps.grading.inputs.columns import CARD, LOT, STREAM, Column, Input
from apps.grading.models import GradingSetup
from apps.products.models import Product, Stage

SOURCES = {
    CARD: (results.card_inputs, results.read_cards),
    LOT: (results.lot_inputs, results.read_lots),
    STREAM: (streams.stream_inputs, streams.read_streams),
}


def inputs_of(product: Product) -> dict[str, Input]:
    """Return them by key, each with a name of its own."""
    found = [one for offer, _read in SOURCES.values() for one in offer(product)]
    names = Counter(one.name for one in found)
    return {
        one.key: replace(one, column=replace(one.column, name=f"{one.name} [{one.key}]"))
        if names[one.name] > 1
        else one
        for one in found
    }


def is_later(stage: str, than: str) -> bool:
    return Stage.values.index(stage) > Stage.values.index(than)


def leak(setup: GradingSetup, one: Input) -> str:
    """Say why an input would give the answer away, or return nothing."""
    column = one.column
    if column.source != CARD:
        return ""
    if (column.of, column.stage) == (setup.outcome_id, setup.outcome_stage):
        return _("“%(input)s” defines the classes, so it cannot also be an input.") % {"input": one.name}
    if is_later(column.stage, setup.stage):
        cause = _("“%(input)s” belongs to a later stage, so it is not known when the prediction is made.")
        return cause % {"input": one.name}
    return ""


def usable_inputs(setup: GradingSetup) -> dict[str, Input]:
    return {key: one for key, one in inputs_of(setup.product).items() if not leak(setup, one)}


def read_values(columns: Sequence[Column], batches: Sequence[int]) -> np.ndarray:
    """Return a row for each batch. NaN is a missing value."""
    ids, rows = np.unique(np.array(batches, dtype=np.int64), return_inverse=True)
    values = np.empty((len(batches), len(columns)))
    for source, (_offer, read) in SOURCES.items():
        if places := [place for place, column in enumerate(columns) if column.source == source]:
            values[:, places] = read([columns[place] for place in places], ids)[rows]
    return values
