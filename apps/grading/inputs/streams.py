"""Inputs that sum up a batch's steady running in a process stream."""

from collections.abc import Iterator, Sequence

import numpy as np
from django.utils.translation import gettext as _

from apps.grading.inputs.columns import STREAM, Column, Input
from apps.products import process_data
from apps.products.models import Product


def stream_inputs(product: Product) -> Iterator[Input]:
    for key, name in process_data.offered(product).items():
        yield Input(f"{STREAM}:{key}", _("Process data"), Column(STREAM, name, key))


def read_streams(columns: Sequence[Column], batches: np.ndarray) -> np.ndarray:
    keys, values = [str(column.of) for column in columns], np.full((len(batches), len(columns)), np.nan)
    for batch, figures in process_data.figures(batches.tolist(), keys).items():
        values[np.searchsorted(batches, batch)] = [figures.get(key, np.nan) for key in keys]
    return values
