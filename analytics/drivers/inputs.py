"""Check the caller's columns, and put them into the form that the models take."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from analytics.contract import UnusableData

MIN_BATCHES, MAX_BATCHES, MAX_FACTORS = 12, 5000, 500
MAX_LEVELS = 10_000
"""Of all categorical factors together."""
_MIN_KNOWN = 8

Columns = Mapping[str, Iterable[Any]]


@dataclass(frozen=True)
class Batches:
    """Product by product, and within each in order of manufacture. NaN and "" mean "not known"."""

    rows: np.ndarray
    """Where each stood in the caller's columns."""
    outcome: np.ndarray
    products: np.ndarray
    numeric: dict[str, np.ndarray]
    categorical: dict[str, np.ndarray]

    @classmethod
    def read(
        cls, outcome: Iterable[Any], numeric: Columns, categorical: Columns, products: Iterable[Any] | None
    ) -> Self:
        values = _numbers("the outcome", outcome)
        if len(values) > MAX_BATCHES or len(numeric) + len(categorical) > MAX_FACTORS:
            raise UnusableData(f"The most is {MAX_BATCHES:,} batches and {MAX_FACTORS} factors.")
        if both := sorted(set(numeric) & set(categorical)):
            raise UnusableData(f"“{both[0]}” is given both as numeric and as categorical.")
        numbers = {name: _numbers(f"“{name}”", numeric[name]) for name in numeric}
        labels = {name: _labels(categorical[name]) for name in categorical}
        groups = np.full(len(values), "") if products is None else _labels(products)
        for name, column in (*numbers.items(), *labels.items(), ("products", groups)):
            if len(column) != len(values):
                raise UnusableData(f"“{name}” has {len(column):,} values, and the outcome {len(values):,}.")
        return cls(np.arange(len(values)), values, groups, numbers, labels).only(
            np.argsort(groups, kind="stable")
        )

    def only(self, places: np.ndarray) -> Self:
        numeric, categorical = (
            {name: column[places] for name, column in kind.items()}
            for kind in (self.numeric, self.categorical)
        )
        return type(self)(
            self.rows[places], self.outcome[places], self.products[places], numeric, categorical
        )

    @cached_property
    def runs(self) -> list[slice]:
        """Each product's batches."""
        starts = np.sort(np.unique(self.products, return_index=True)[1])
        return [slice(start, end) for start, end in pairwise([*starts, len(self.rows)])]

    def scores(self, values: np.ndarray) -> np.ndarray:
        """Return normal scores within each product, so that no outlier counts for much. An unknown value gets 0."""
        scores = np.zeros(values.shape)
        for run in self.runs:
            ranks = rankdata(values[run], axis=0, nan_policy="omit")
            scores[run] = ndtri((ranks - 0.5) / np.isfinite(ranks).sum(axis=0).clip(1))
        return self.centred(scores)

    def centred(self, values: np.ndarray) -> np.ndarray:
        """Take each product's mean out. An unknown value gets 0."""
        centred = np.zeros(values.shape)
        for run in self.runs:
            known = np.isfinite(values[run])
            mean = np.where(known, values[run], 0).sum(axis=0) / known.sum(axis=0).clip(1)
            centred[run] = np.where(known, values[run] - mean, 0)
        return centred

    def varies(self, column: np.ndarray) -> bool:
        """Say whether a column has different values within some product."""
        return any(len(np.unique(column[run][is_known(column[run])])) > 1 for run in self.runs)


@dataclass(frozen=True)
class Factor:
    name: str
    forms: list[np.ndarray]
    """The ways in which it might act, as columns: a number as it is and by its rank, or one for each level."""
    levels: list[str]
    gaps: tuple[int, ...] = ()
    """The batches for which it is not known."""

    @property
    def is_numeric(self) -> bool:
        return not self.levels


def make_factors(batches: Batches) -> tuple[list[Factor], dict[str, str]]:
    """Return the factors that can be tested, and why each of the others cannot."""
    factors, left_out = [], {}
    for name, column in (batches.numeric | batches.categorical).items():
        known = is_known(column)
        gaps = tuple(np.flatnonzero(~known).tolist())
        levels, counts = np.unique(column[known], return_counts=True)
        if known.sum() < _MIN_KNOWN:
            left_out[name] = "too_few"
        elif not batches.varies(column):
            left_out[name] = "constant" if len(levels) == 1 else "follows_product"
        elif name in batches.numeric:
            forms = batches.centred(column / np.abs(column[known]).max()), batches.scores(column)
            factors.append(Factor(name, [(form / form[known].std())[:, None] for form in forms], [], gaps))
        elif counts.max() == 1:
            left_out[name] = "never_repeated"
        elif sum(len(factor.levels) for factor in factors) + len(levels) > MAX_LEVELS:
            raise UnusableData(f"The categorical factors have more than {MAX_LEVELS:,} levels in all.")
        else:
            factors.append(Factor(name, [column[:, None] == levels], levels.tolist(), gaps))
    return factors, left_out


def is_known(column: np.ndarray) -> np.ndarray:
    return np.isfinite(column) if column.dtype.kind == "f" else column != ""


def _numbers(name: str, values: Iterable[Any]) -> np.ndarray:
    try:
        numbers = np.array([float(value if _text(value) else "nan") for value in values])
    except (TypeError, ValueError) as error:
        raise UnusableData(f"Each value of {name} must be a number or missing: {error}") from None
    if (np.abs(numbers) > 1e100).any():
        raise UnusableData(f"Each value of {name} must be finite, and smaller than 1e100.")
    return numbers


def _labels(values: Iterable[Any]) -> np.ndarray:
    return np.array([_text(value) for value in values], object)


def _text(value: Any) -> str:
    if value is None or (isinstance(value, float | np.floating) and np.isnan(value)):
        return ""
    return str(value).strip()
