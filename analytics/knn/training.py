"""Fit the targets, in order, on the control cases: the most recent part of the history."""

from functools import partial

import numpy as np

from analytics.knn.answers import Answers
from analytics.knn.calibration import Control
from analytics.knn.history import History
from analytics.knn.names import LabelNames
from analytics.knn.neighbours import Neighbours, Tally, choose_k
from analytics.knn.records import Record
from analytics.knn.scores import fit_scores
from analytics.knn.settings import KNNParameters
from analytics.knn.similarity import default_worth, learn_worth, main_field
from analytics.knn.target import Earlier, Target, with_earlier_answers

RECENT = 2000
_RECENT_BY_TARGET = 300
_WORTH_CASES = 1000
_PERIODS = 8
# The earliest control cases have too little history behind them to calibrate on.
_WARM_UP = 0.3
# With a smaller k, too few cases are ever a neighbour for their weights to mean anything.
_LEAST_WITNESSES = 5


def fit_targets(
    history: History,
    cases: list[Record],
    answers: dict[str, Answers],
    names: dict[str, LabelNames],
    settings: KNNParameters,
) -> dict[str, Target]:
    recent = _recent_rows(list(answers.values()))
    indexes = [index.only(recent) for index in history.indexes]
    views = [index.view for index in indexes]
    vectors = [index.vectors() for index in indexes]
    cosines = np.empty((len(indexes), len(recent), len(recent)), np.float32)
    for place, index in enumerate(indexes):
        for at in range(0, len(recent), 500):
            cosines[place, at : at + 500] = index.cosines(vectors[place][at : at + 500])

    targets, held_out, horizons = {}, {}, {}
    for name, each in answers.items():
        latest = np.flatnonzero(each.labelled[recent])[-_WORTH_CASES:]
        worth, noise = default_worth(views)
        if settings.field_weights:
            worth, noise = learn_worth(
                views, cosines[:, latest[:, None], latest], each.labels[recent[latest]]
            )
        main = main_field(views, worth)
        horizons[name] = _horizons(recent, each)
        prior = names[name].prior(cases) if name in names else None
        fits = [
            fit_scores(
                each.labels,
                recent,
                np.tensordot(shares, cosines, 1),
                its_noise,
                partial(history.spread, shares),
                horizons[name],
                prior,
            )
            for shares, its_noise in ((worth, noise), (main, noise / worth[main > 0].sum()))
        ]
        targets[name] = Target(each, worth, main, fits[0][0], fits[1][0], names=names.get(name))
        held_out[name] = np.dstack([scores for _, scores in fits])
    del cosines

    near = history.neighbours_of(recent, vectors, targets)
    beliefs: dict[str, list[np.ndarray]] = {}
    for name, target in targets.items():
        carried = settings.carried_into(name, list(targets))
        # Stage n is the state of a case in which a person has confirmed the first n of the carried answers.
        stages = [
            [
                (answers[other], _belief(answers[other], recent, beliefs[other], stage, place < stage))
                for place, other in enumerate(carried)
            ]
            for stage in range(len(carried) + 1)
        ]
        scores_now = held_out[name] * settings.class_scores
        beliefs[name] = _tune(target, recent, near[name], scores_now, horizons[name], stages, settings)
    return targets


def _recent_rows(answers: list[Answers]) -> np.ndarray:
    """Return the latest rows, reaching further back for a target that few of them have."""
    latest = np.flatnonzero(np.any([each.labelled for each in answers], axis=0))[-RECENT:]
    return np.unique(
        np.concatenate([latest, *(np.flatnonzero(a.labelled)[-_RECENT_BY_TARGET:] for a in answers)])
    )


def _horizons(recent: np.ndarray, answers: Answers) -> np.ndarray:
    """Cut the recent rows into periods, and return the first row of each one's period.

    A model in use is frozen while cases go on arriving, so each is judged from before its period.
    """
    rows = recent[answers.labelled[recent]]
    starts = np.append(0, rows[np.arange(1, _PERIODS) * len(rows) // _PERIODS])
    return starts[np.searchsorted(starts, recent, side="right") - 1]


def _belief(
    answers: Answers, recent: np.ndarray, predicted: list[np.ndarray], stage: int, confirmed: bool
) -> np.ndarray:
    guess = predicted[min(stage, len(predicted) - 1)]
    return np.where(confirmed & answers.labelled[recent, None], answers.labels[recent], guess)


def _tune(
    target: Target,
    recent: np.ndarray,
    near: Neighbours,
    scores: np.ndarray,
    horizon: np.ndarray,
    stages: list[Earlier],
    settings: KNNParameters,
) -> list[np.ndarray]:
    """Set k, the case weights and the calibration. Return the recent cases' held-out confidence by stage."""
    labels, control = target.answers.labels, target.answers.labelled[recent]
    truth = labels[recent[control]]
    others = with_earlier_answers(near, stages[0]).of(control)
    others = others.where(target.answers.labelled[others.rows])
    target.k, target.errors = choose_k(others, labels, truth, settings.max_k, settings.error_threshold)
    tally = Tally.count(others.first(max(target.k, _LEAST_WITNESSES) * settings.case_weights), labels, truth)
    target.weights = tally.weights()

    past = near.where(near.rows < horizon[:, None])
    judged = control & (horizon >= np.quantile(horizon[control], _WARM_UP)) & (past.similarity[:, 0] > 0)
    evidence = []
    for earlier in stages:
        rows = target.voters(past, earlier).rows
        weights = target.weights[rows]
        weights[control] = tally.weights_without_own(rows[control])
        periods = []
        for start in np.unique(horizon):
            cases = horizon == start
            beliefs = [(answers, belief[cases]) for answers, belief in earlier]
            periods.append(target.evidence(past.of(cases), weights[cases], scores[cases], beliefs, start))
        evidence.append(np.vstack(periods))
    controls = [Control(each[judged], labels[recent[judged]], target.answers.several) for each in evidence]
    target.coefficients = np.array(
        [each.calibrate(settings.balance, target.names is not None) for each in controls]
    )
    return [target.confidence(each, stage) for stage, each in enumerate(evidence)]
