"""The stored cases as one view sees them, and the cosine of any case with each of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import FeatureHasher

from analytics.knn.records import Record
from analytics.knn.views import View

_HASHER = FeatureHasher(2**31 - 1, input_type="string", dtype=np.float32, alternate_sign=False)
_CHUNK = 5000
# In a short history, a word in five cases is more likely a topic than filler, so rarity counts for less.
_SMOOTHING = 8


@dataclass
class ViewIndex:
    """Unit TF-IDF vectors, kept as the product `cases @ terms`.

    A word has many fragments, so the factors are smaller and quicker than the product.
    """

    view: View
    cases: sparse.csc_array
    """Shape (cases, terms)."""
    terms: sparse.csc_array
    """Shape (terms, features)."""
    hashes: np.ndarray
    """Each feature's hash, ascending."""
    rarity: np.ndarray
    """Each feature's inverse document frequency, then that of a feature never seen."""

    @classmethod
    def build(cls, view: View, records: Sequence[Record]) -> Self:
        cases, terms, hashes = _count(view, records)
        frequency = np.append(np.minimum(cases.sum(axis=0) @ terms, len(records)), 0)
        rarity = (1 + np.log((_SMOOTHING + len(records)) / (_SMOOTHING + frequency))).astype(np.float32)
        if not view.is_text:
            rarity[:] = 1
        terms.data *= rarity[terms.indices]
        scale = [_unit_scale(cases[at : at + _CHUNK] @ terms) for at in range(0, len(records), _CHUNK)]
        cases.data *= np.repeat(np.concatenate(scale), np.diff(cases.indptr))
        return cls(view, cases.tocsc(), terms.tocsc(), hashes, rarity)

    @cached_property
    def filled(self) -> np.ndarray:
        """Whether each stored case has anything in this view."""
        return np.bincount(self.cases.indices, minlength=self.cases.shape[0]) > 0

    def encode(self, records: Sequence[Record]) -> tuple[sparse.csr_array, np.ndarray]:
        """Return new cases' vectors, and whether each has anything in this view.

        Features never seen count towards a vector's length, so a strange case is far from all others.
        """
        cases, terms, hashes = _count(self.view, records)
        known = np.flatnonzero(np.isin(hashes, self.hashes[self._place(hashes)]))
        column = np.full(len(hashes), len(self.hashes))
        column[known] = self._place(hashes[known])
        vectors = cases @ terms
        vectors.data *= self.rarity[column[vectors.indices]]
        scale = _unit_scale(vectors)
        vectors.data *= np.repeat(scale, np.diff(vectors.indptr))
        shape = (len(records), len(self.rarity))
        vectors = sparse.csr_array((vectors.data, column[vectors.indices], vectors.indptr), shape=shape)
        return vectors[:, :-1], scale > 0

    def only(self, rows: np.ndarray) -> Self:
        """Return the index of some of the cases, without the terms that none of them has."""
        cases = self.cases[rows]
        used = np.flatnonzero(np.diff(cases.indptr))
        return replace(self, cases=cases[:, used], terms=self.terms[used])

    def vectors(self) -> sparse.csr_array:
        return (self.cases @ self.terms).tocsr()

    def cosines(self, vectors: sparse.csr_array) -> np.ndarray:
        """Return shape (vectors, stored cases), reading only the terms that the vectors touch."""
        by_term = vectors @ self.terms.T
        touched = np.flatnonzero(np.bincount(by_term.indices))
        return (self.cases[:, touched] @ by_term[:, touched].toarray().T).T

    def among(self, rows: np.ndarray) -> np.ndarray:
        """Return the cosines of some stored cases with each other."""
        cases, terms = self._by_row
        vectors = cases[rows] @ terms
        return (vectors @ vectors.T).toarray()

    @cached_property
    def _by_row(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        return self.cases.tocsr(), self.terms.tocsr()

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Return `K @ values`, where K holds the cosines of all pairs of stored cases, without forming K."""
        return self.cases @ (self.terms @ (self.terms.T @ (self.cases.T @ values)))

    def _place(self, hashes: np.ndarray) -> np.ndarray:
        return np.minimum(np.searchsorted(self.hashes, hashes), len(self.hashes) - 1)


def _count(view: View, records: Sequence[Record]) -> tuple[sparse.csr_array, sparse.csr_array, np.ndarray]:
    """Return which terms each case has, which features each term has, and the features' hashes."""
    vocabulary: dict[str, int] = {}
    columns: list[int] = []
    ends = [0]
    for record in records:
        columns += sorted({vocabulary.setdefault(term, len(vocabulary)) for term in view.terms(record)})
        ends.append(len(columns))
    entries = np.ones(len(columns), np.float32), np.array(columns, np.int32), np.array(ends, np.int32)
    cases = sparse.csr_array(entries, shape=(len(records), len(vocabulary)))
    # The hasher refuses an empty input, hence the last, empty row.
    hashed = _HASHER.transform([*map(view.features, vocabulary), []])
    hashes, features = np.unique(hashed.indices, return_inverse=True)
    entries = hashed.data, features.astype(np.int32), hashed.indptr[:-1]
    return cases, sparse.csr_array(entries, shape=(len(vocabulary), len(hashes))), hashes


def _unit_scale(vectors: sparse.csr_array) -> np.ndarray:
    """Return what brings each row to length 1, and 0 for an empty row."""
    squares = sparse.csr_array((vectors.data**2, vectors.indices, vectors.indptr), shape=vectors.shape)
    lengths = np.sqrt(squares.sum(axis=1))
    return np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
