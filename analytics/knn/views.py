"""The ways of looking at a case. A view turns it into terms, and each term into features."""

import re
import unicodedata
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

import numpy as np

from analytics.knn.records import Record, as_labels, as_text, read_number

# Chinese and Japanese put no spaces between words: each character is a word, and pairs do the rest.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# `\w` leaves out the vowel signs of the scripts from Devanagari to Lao.
_WORD = re.compile(f"[{_UNSPACED}]|(?:[^\\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0eff])+")
FRAGMENT = 4
RANK_STEPS = 40
RANK_REACH = 10


def words_of(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


@dataclass(frozen=True)
class View:
    kind: Literal["words", "fragments", "meaning", "category", "number"]
    fields: list[str]
    quantiles: list[float] = field(default_factory=list)
    """A number's distribution in the history."""

    @property
    def is_text(self) -> bool:
        return self.kind in ("words", "fragments", "meaning")

    def terms(self, record: Record) -> list[str]:
        if self.kind == "category":
            return [label.casefold() for label in as_labels(record.get(self.fields[0]))]
        if self.kind == "number":
            number = read_number(record, self.fields[0])
            return [] if np.isnan(number) else [str(round(self._rank(number) * RANK_STEPS))]
        words = words_of(" ".join(as_text(record.get(name)) for name in self.fields))
        return words + [" ".join(pair) for pair in pairwise(words)] if self.kind == "words" else words

    def features(self, term: str) -> list[str]:
        if self.kind == "fragments":
            word = f" {term} "
            return [word[at : at + FRAGMENT] for at in range(max(len(word) - FRAGMENT + 1, 1))]
        if self.kind == "number":
            # Two such spans overlap less the further apart they are: a distance turned into a similarity.
            return [str(int(term) + step) for step in range(-RANK_REACH, RANK_REACH + 1)]
        return [term]

    def _rank(self, number: float) -> float:
        """Place a number from 0 to 1 within the history, and beyond that where it lies outside."""
        lowest, highest = self.quantiles[0], self.quantiles[-1]
        inside = min(max(number, lowest), highest)
        beyond = min(max((number - inside) / (highest - lowest or 1), -1), 1)
        return float(np.interp(inside, self.quantiles, np.linspace(0, 1, len(self.quantiles)))) + beyond


def make_views(
    records: list[Record], text: list[str], categorical: list[str], numeric: list[str], meaning: list[str]
) -> list[View]:
    """Return a view for each field that some case has filled in."""

    def filled(names: list[str]) -> list[str]:
        return [name for name in names if any(as_labels(record.get(name)) for record in records)]

    views = [View(kind, [name]) for name in filled(text) for kind in ("words", "fragments")]
    if views and len(text) > 1:
        # What one reporter puts in the title, another puts in the description.
        views.append(View("fragments", list(text)))
    views += [View("meaning", [name]) for name in meaning if any(as_text(each.get(name)) for each in records)]
    views += [View("category", [name]) for name in filled(categorical)]
    for name in numeric:
        numbers = np.array([read_number(record, name) for record in records])
        if not np.isnan(numbers).all():
            quantiles = np.unique(np.nanquantile(numbers, np.linspace(0, 1, RANK_STEPS + 1)))
            views.append(View("number", [name], quantiles.tolist()))
    return views
