"""Choose, among what was done in the nearest cases, the few remedies that best stand for all of them.

Two remedies agree as far as their words do (F1). The first is the one that is expected to agree best with what will
be done. Each further one is chosen for the close cases that those before it do not cover.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np

from analytics.contract import Neighbour, Suggestion
from analytics.knn.neighbours import Neighbours
from analytics.knn.records import Record, as_labels, as_text
from analytics.knn.views import words_of

MOST = 3
_CASES_SHOWN = 5
_SAME_REMEDY = 0.75
"""Remedies that agree this well are offered as one."""
_RIDGE = 4.0
_PROVEN_BONUS = 1.25
_CLOSE_SHARE = 0.3
# After the first, a remedy or a warning needs a case nearly as close as the nearest, or one that is close outright.
_NEAR_SHARE, _NEAR = 0.8, 0.35


@dataclass
class Remedies:
    """What was done in each stored case, in its own words."""

    done: list[list[tuple[str, int]]]
    """Each case's remedies, with 1 if it proved effective, −1 if ineffective, and else 0."""
    reported: list[str]
    """The words of each case's report that also occur in some remedy."""
    echoes: list[tuple[str, float]]
    """For each word of the remedies: how often a report that had it led to a remedy that had it."""
    fields: list[str]
    worth: np.ndarray

    @classmethod
    def read(cls, cases: Sequence[Record], name: str, fields: list[str], worth: np.ndarray) -> Self:
        done = [[(text, _verdict(case, text)) for text in as_labels(case.get(name))] for case in cases]
        used = [_words(" ".join(text for text, _ in own)) for own in done]
        vocabulary = set().union(*used)
        reported = [
            _reported(case, fields) & vocabulary if own else set()
            for case, own in zip(cases, done, strict=True)
        ]
        seen = Counter(chain.from_iterable(reported))
        echoed = Counter(chain.from_iterable(map(set.intersection, reported, used)))
        echoes = [(word, (echoed[word] + 0.6) / (seen[word] + 2)) for word in sorted(vocabulary)]
        return cls(done, [" ".join(sorted(words)) for words in reported], echoes, fields, worth)

    @cached_property
    def answered(self) -> np.ndarray:
        return np.array([bool(own) for own in self.done])

    def suggest(
        self,
        case: Record,
        near: Neighbours,
        among: Callable[[np.ndarray], np.ndarray],
        ids: np.ndarray,
        least_similarity: float,
    ) -> Suggestion:
        """Answer one case, whose neighbours `near` holds. `among` gives stored cases' similarity with each other."""
        rows, alike = near.rows[0], near.similarity[0]
        rows, alike = rows[self.answered[rows]], alike[self.answered[rows]]
        if not len(rows):
            return Suggestion(ranked=[], recommended=[], decided=False, neighbours=[])
        # From here on, arrays have an entry for each remedy of each neighbour, the nearest first.
        place = np.repeat(np.arange(len(rows)), [len(self.done[row]) for row in rows])
        texts = [text for row in rows for text, _ in self.done[row]]
        verdicts = np.array([verdict for row in rows for _, verdict in self.done[row]])
        words = [_words(text) or {text} for text in texts]
        agreement = _agreement(words)
        is_close = alike[place] >= max(least_similarity, _CLOSE_SHARE * alike[0])
        # A case that was only ever tried in vain must not speak for what it tried.
        say = _say(alike, among(rows))[place] * (verdicts >= 0) / np.bincount(place)[place]
        say /= max(say.sum(), 1e-9)
        support = say @ agreement + self._echo(case, rows[place], say, words)

        same = (agreement >= _SAME_REMEDY) & is_close
        worked, failed = (same @ (alike[place] ** 2 * (verdicts == verdict)) for verdict in (1, -1))
        is_warning = (failed > 0) & (failed >= worked)
        support = (support * np.where(worked > failed, _PROVEN_BONUS, 1)).clip(0, 1)
        is_offered = ~is_warning & (verdicts >= 0) & (is_close if is_close.any() else True)
        is_near = is_close & (alike[place] >= min(_NEAR_SHARE * alike[0], _NEAR))
        chosen = _choose(support, agreement, alike[place] ** 2 * is_offered, is_offered, is_near)
        warned = _distinct(np.flatnonzero(is_warning & is_near), agreement)

        def cited(at: int) -> Neighbour:
            outcome: Any = {1: "effective", -1: "ineffective"}.get(verdicts[at], "")
            row, similarity = rows[place[at]], alike[place[at]]
            return Neighbour(
                id=str(ids[row]), similarity=similarity, weight=1, labels=[texts[at]], outcome=outcome
            )

        def behind(at: int) -> list[Neighbour]:
            # After its own case come those with a verdict, as they are the evidence for "effective" or a warning.
            members = sorted(
                {at, *np.flatnonzero(same[at])}, key=lambda each: (each != at, verdicts[each] == 0, each)
            )
            return [cited(each) for each in members[:_CASES_SHOWN]]

        recommended = [texts[at] for at in chosen if is_close[at]]
        return Suggestion(
            ranked=[(texts[at], support[at]) for at in chosen],
            recommended=recommended,
            decided=bool(recommended),
            neighbours=[cited(at) for at in np.flatnonzero(is_close)[:_CASES_SHOWN]],
            effective=[texts[at] for at in chosen if worked[at] > failed[at]],
            ineffective=[texts[at] for at in warned],
            cases={texts[at]: behind(at) for at in (*chosen, *warned)},
        )

    def _echo(self, case: Record, rows: np.ndarray, say: np.ndarray, words: list[set[str]]) -> np.ndarray:
        """Favour the remedies that name what this report names, and its neighbours' reports did not."""
        surprise: dict[str, float] = dict.fromkeys(_reported(case, self.fields), 1.0)
        for row, share in zip(rows, say.tolist(), strict=True):
            for word in self.reported[row].split():
                surprise[word] = surprise.get(word, 0) - share
        sizes = np.array([len(own) for own in words])
        gains = [
            sum(surprise.get(word, 0) * self._echoes.get(word, 0) for word in sorted(own)) for own in words
        ]
        return 2 * np.array(gains) / (sizes + say @ sizes)

    @cached_property
    def _echoes(self) -> dict[str, float]:
        return dict(self.echoes)


def _say(alike: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Weigh the neighbours by a ridge regression, in which ten copies of a case count for less than ten cases."""

    def kernel(similarity: np.ndarray) -> np.ndarray:
        return similarity * (0.5 + 0.5 * similarity) + 0.1

    return np.linalg.solve(kernel(among) + _RIDGE * np.eye(len(alike)), kernel(alike))


def _choose(
    support: np.ndarray,
    agreement: np.ndarray,
    weights: np.ndarray,
    is_offered: np.ndarray,
    is_near: np.ndarray,
) -> list[int]:
    chosen: list[int] = []
    merit, is_left = support, is_offered.copy()
    while is_left.any() and len(chosen) < MOST:
        chosen.append(int(np.argmax(np.where(is_left, merit, -1))))
        is_left &= is_near & (agreement[chosen[-1]] < _SAME_REMEDY)
        merit = np.maximum(agreement - agreement[chosen].max(axis=0), 0) @ weights
    return sorted(chosen, key=lambda at: -support[at])


def _distinct(places: np.ndarray, agreement: np.ndarray) -> list[int]:
    kept: list[int] = []
    for at in places:
        if (agreement[at, kept] < _SAME_REMEDY).all():
            kept.append(at)
    return kept[:MOST]


def _agreement(words: list[set[str]]) -> np.ndarray:
    """Return the F1 of each pair of sets."""
    columns = {word: column for column, word in enumerate(set().union(*words))}
    marks = np.zeros((len(words), len(columns)), np.float32)
    for row, own in enumerate(words):
        marks[row, [columns[word] for word in own]] = 1
    sizes = marks.sum(axis=1)
    return 2 * (marks @ marks.T) / (sizes[:, None] + sizes)


def _verdict(case: Record, text: str) -> int:
    return -1 if text in as_labels(case.get("ineffective")) else int(text in as_labels(case.get("effective")))


def _words(text: str) -> set[str]:
    """Return the words that say what was done: no numbers, and no lone Latin letters."""
    return {word for word in words_of(text) if not word.isdigit() and (len(word) > 1 or not word.isascii())}


def _reported(case: Record, fields: list[str]) -> set[str]:
    return _words(" ".join(as_text(case.get(name)) for name in fields))
