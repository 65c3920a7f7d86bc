"""Answer the targets in order for new cases, each building on those before it."""

from collections.abc import Iterator

import numpy as np

from analytics.contract import Neighbour, Suggestion
from analytics.knn.history import Found, History
from analytics.knn.records import Record, as_labels
from analytics.knn.settings import KNNParameters
from analytics.knn.target import Earlier, Target, with_earlier_answers

_LEAST_SHOWN = 5


def suggest_targets(
    history: History,
    targets: dict[str, Target],
    settings: KNNParameters,
    cases: list[Record],
    known: list[Record],
) -> dict[str, list[Suggestion]]:
    """Return each target's suggestion for each case. `known` holds each case's confirmed answers."""
    vectors, filled = zip(*(index.encode(cases) for index in history.indexes), strict=True)
    found = history.search(list(vectors), np.array(filled), targets)
    suggestions = {}
    beliefs: dict[str, np.ndarray] = {}
    is_confirmed: dict[str, np.ndarray] = {}
    for name, target in targets.items():
        near, scores = found[name].near, found[name].scores * settings.class_scores
        carried = settings.carried_into(name, list(targets))
        earlier = [(targets[other].answers, beliefs[other]) for other in carried]
        weights = target.weights[target.voters(near, earlier).rows]
        evidence = target.evidence(near, weights, scores, earlier, len(history.ids))
        stages = sum((is_confirmed[other] for other in carried), np.zeros(len(cases), int))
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
        likely = order[(stated[order] >= settings.min_confidence) & ~failed[case, order] & familiar[case]]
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
        yield Suggestion(
            ranked=[(answers.classes[column], stated[column]) for column in order],
            recommended=[answers.classes[column] for column in likely[: None if answers.several else 1]],
            decided=bool(len(likely)),
            neighbours=neighbours,
            effective=answers.named(worked[case]),
            ineffective=answers.named(failed[case]),
        )
