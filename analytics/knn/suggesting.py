"""Answer the targets in order for new cases, each building on those before it."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from analytics.contract import Neighbour, Suggestion
from analytics.knn.history import Found, History
from analytics.knn.names import LabelNames
from analytics.knn.records import Record, as_labels
from analytics.knn.remedies import Remedies
from analytics.knn.settings import KNNParameters
from analytics.knn.target import Earlier, Target, with_earlier_answers

_LEAST_SHOWN = 5
_ALWAYS_CLOSE = 0.3
_OTHER_ANSWER = 0.6


def suggest_targets(
    history: History,
    targets: dict[str, Target],
    settings: KNNParameters,
    found: dict[str, Found],
    known: list[Record],
) -> dict[str, list[Suggestion]]:
    """Return each target's suggestion for each case. `known` holds each case's confirmed answers."""
    suggestions = {}
    beliefs: dict[str, np.ndarray] = {}
    is_confirmed: dict[str, np.ndarray] = {}
    for name, target in targets.items():
        near, scores = found[name].near, found[name].scores * settings.class_scores
        carried = settings.carried_into(name, list(targets))
        earlier = [(targets[other].answers, beliefs[other]) for other in carried]
        weights = target.weights[target.voters(near, earlier).rows]
        evidence = target.evidence(near, weights, scores, earlier, len(history.ids))
        stages = sum((is_confirmed[other] for other in carried), np.zeros(len(known), int))
        confidence = np.empty(evidence.shape[:2])
        for stage in np.unique(stages):
            confidence[stages == stage] = target.confidence(evidence[stages == stage], stage)
        suggestions[name] = list(_present(history.ids, target, settings, found[name], earlier, confidence))

        given = [as_labels(each.get(name)) for each in known]
        marks = np.array([[label in labels for label in target.answers.classes] for labels in given])
        is_confirmed[name] = np.count_nonzero(marks, axis=1) > 0
        # A confirmed answer that the history has never seen still overrules the advisor's guess.
        beliefs[name] = np.where([[bool(labels)] for labels in given], marks, confidence)
    return suggestions


def suggest_remedies(
    history: History,
    remedies: Remedies,
    targets: dict[str, Target],
    settings: KNNParameters,
    found: Found,
    cases: list[Record],
    known: list[Record],
) -> Iterator[Suggestion]:
    """Yield each case's remedies. Past cases that were answered otherwise than this one count for less."""
    for at, (case, confirmed) in enumerate(zip(cases, known, strict=True)):
        near = found.near.of(np.array([at]))
        for name, target in targets.items():
            if labels := as_labels(confirmed.get(name)):
                answers = target.answers
                agrees = answers.given[near.rows][..., np.isin(answers.classes, labels)].any(axis=2)
                near = near.where(np.where(answers.answered[near.rows] & ~agrees, _OTHER_ANSWER, 1))
        least = settings.min_similarity if found.closeness[at] >= settings.min_similarity else np.inf
        yield remedies.suggest(case, near, partial(history.among, remedies.worth), history.ids, least)


def suggest_from_names(names: LabelNames, cases: list[Record]) -> Iterator[Suggestion]:
    """Rank the labels by their names alone. With no case to check that against, none is recommended."""
    for stated in names.confidence(cases):
        ranked = [(names.classes[column], stated[column]) for column in np.argsort(-stated, kind="stable")]
        yield Suggestion(ranked=ranked, recommended=[], decided=False, neighbours=[])


def _present(
    ids: np.ndarray,
    target: Target,
    settings: KNNParameters,
    found: Found,
    earlier: Earlier,
    confidence: np.ndarray,
) -> Iterator[Suggestion]:
    answers = target.answers
    familiar = found.closeness >= settings.min_similarity
    worked, failed = (marks * familiar[:, None] for marks in target.outcomes(found.near))
    shown = with_earlier_answers(found.near, earlier).first(max(target.k, _LEAST_SHOWN))
    for case, stated in enumerate(np.where(failed, 0, confidence)):
        order = np.argsort(-stated, kind="stable")
        neighbours = [
            Neighbour(
                id=str(ids[row]),
                similarity=alike,
                weight=target.weights[row],
                labels=answers.named(answers.given[row]),
            )
            for row, alike in zip(shown.rows[case], shown.similarity[case], strict=True)
            if alike > 0 and familiar[case]
        ]
        serious = _serious(neighbours, target.severity, settings)
        is_barred = failed[case].copy()
        if serious and answers.classes[order[0]] == target.severity[-1] and len(order) > 1:
            is_barred[order[0]] = True
            order[[0, 1]] = order[[1, 0]]
        likely = order[(stated[order] >= settings.min_confidence) & ~is_barred[order] & familiar[case]]
        yield Suggestion(
            ranked=[(answers.classes[column], stated[column]) for column in order],
            recommended=[answers.classes[column] for column in likely[: None if answers.several else 1]],
            decided=bool(len(likely)),
            neighbours=neighbours,
            effective=answers.named(worked[case]),
            ineffective=answers.named(failed[case]),
            serious=serious,
        )


def _serious(neighbours: list[Neighbour], severity: list[str], settings: KNNParameters) -> list[Neighbour]:
    """Return the close cases of the most serious grade. Missing such a case is the costly error."""
    if not (severity and neighbours):
        return []
    least = max(settings.min_similarity, min(neighbours[0].similarity / 2, _ALWAYS_CLOSE))
    return [
        each for each in neighbours[:_LEAST_SHOWN] if severity[0] in each.labels and each.similarity >= least
    ]
