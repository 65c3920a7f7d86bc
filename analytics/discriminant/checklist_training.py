"""Learning a checklist's limits, points and pass mark, and what QA reads of it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from analytics.contract import Figure, Fit, LabelledCards, Report, Table, UnusableData
from analytics.discriminant.card_design import PERFECT_SCORE
from analytics.discriminant.checklist import Checklist
from analytics.discriminant.error_rates import Confusion
from analytics.discriminant.sample import Sample

MAX_CHECKS = 50
_CUTS = 64
_GAIN_OF_A_SECOND_LIMIT = 0.1
"""A check gets both a lower and an upper limit only if that sets the classes this much further apart."""
_RIDGE = 0.02


def train(cards: LabelledCards) -> Fit:
    sample = Sample.of_cards(cards)
    if len(cards.features) > MAX_CHECKS:
        raise UnusableData(
            f"A checklist has at most {MAX_CHECKS} checks. Let the selector choose a few first."
        )
    every = range(len(cards.features))
    checklist, confusion = learn_and_try(cards, sample, every, lambda fold: every)
    skill = confusion.skill(checklist.classes)
    judged_on = "cards that took no part in setting its limits or points"
    report = Report(
        summary=f"A checklist of {np.count_nonzero(checklist.points)} checks, with a pass mark of "
        f"{checklist.pass_mark}. On {judged_on}, it was right for {skill.right:.0%}, each class counting the same.",
        warnings=sample.warnings(cards.features),
        figures=[confusion.accuracy_figure(judged_on), error_figure(confusion, judged_on)],
        tables=[checks_table(checklist), confusion.table(checklist.classes)],
        skill=skill,
    )
    return Fit(checklist.to_state(), report)


def learn_and_try(
    cards: LabelledCards,
    sample: Sample,
    chosen: Sequence[int],
    chosen_without: Callable[[int], Sequence[int]],
) -> tuple[Checklist, Confusion]:
    """Return the checklist of the `chosen` inputs, and how each fold fared under one learned without it."""
    if cards.good is None and len(sample.classes) > 2:
        raise UnusableData("A checklist tells good cards from the rest, so one class must be the good one.")
    good = 1 if cards.good is None else sample.code_of(cards.good)
    values, folds, answers = np.asarray(cards.values, float), sample.folds(), np.empty_like(sample.codes)

    def learn(rows: np.ndarray, columns: list[int]) -> Checklist:
        names = [cards.features[column] for column in columns]
        return _learn(names, sample.classes.tolist(), good, values[rows][:, columns], sample.codes[rows])

    for fold in np.unique(folds):
        columns = sorted(chosen_without(fold))
        trial = learn(folds != fold, columns)
        answers[folds == fold] = trial.answers(trial.passed(values[folds == fold][:, columns]))
    return learn(folds >= 0, sorted(chosen)), Confusion.of(sample.codes, answers, len(sample.classes))


def _learn(
    features: list[str], classes: list[str], good: int, values: np.ndarray, codes: np.ndarray
) -> Checklist:
    is_good = codes == good
    if is_good.all() or not is_good.any():
        raise UnusableData("A checklist needs at least two good cards, and two others.")
    lower, upper = np.array([_limits(column, is_good) for column in values.T]).T
    is_yes_no = (np.isin(values, (0, 1)) | np.isnan(values)).all(axis=0)
    nothing = np.zeros(0)
    checklist = Checklist(features, classes, good, 0, lower, upper, is_yes_no, nothing, nothing)
    passed = checklist.passed(values)
    points = _points(passed, is_good)
    midway = (passed[is_good].mean(axis=0) + passed[~is_good].mean(axis=0)) @ points / 2
    # Half a card each way gives a class that a fold lacks a rate too.
    rates = [
        (passed[codes == code].sum(axis=0) + 0.5) / (np.sum(codes == code) + 1)
        for code in range(len(classes))
    ]
    pass_mark = int(np.clip(np.floor(midway) + 1, 1, PERFECT_SCORE))
    return replace(checklist, pass_mark=pass_mark, points=points, pass_rates=np.array(rates))


def _limits(values: np.ndarray, is_good: np.ndarray) -> tuple[float, float]:
    """Return the range that holds the largest share of the good cards, less the share of the others."""
    known = ~np.isnan(values)
    distinct, places = np.unique(values[known], return_inverse=True)
    if len(distinct) < 2:
        return -np.inf, np.inf
    votes = np.where(is_good, 1 / is_good.sum(), -1 / (~is_good).sum())[known]
    below = np.cumsum(np.bincount(places, votes))
    gaps = np.unique(np.linspace(0, len(distinct) - 2, _CUTS).round().astype(int))
    at_most, at_least = below[gaps], below[-1] - below[gaps]
    between = np.triu(at_most[None, :] - at_most[:, None], 1)

    def cut(gap: int) -> float:
        return _round_between(*distinct[gaps[gap] : gaps[gap] + 2])

    if between.max() > max(at_most.max(), at_least.max(), 0) + _GAIN_OF_A_SECOND_LIMIT:
        first, last = np.unravel_index(between.argmax(), between.shape)
        return cut(int(first)), cut(int(last))
    if at_most.max() >= at_least.max():
        return -np.inf, cut(int(at_most.argmax()))
    return cut(int(at_least.argmax())), np.inf


def _round_between(low: float, high: float) -> float:
    """Return the number with the fewest digits near the middle of a gap."""
    middle = (low + high) / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 13))
    return next((number for number in rounded if abs(number - middle) <= (high - low) / 4), middle)


def _points(passed: np.ndarray, is_good: np.ndarray) -> np.ndarray:
    """Share out 100 whole points by the linear discriminant of the checks. None may lose points for passing."""
    sides = passed[is_good], passed[~is_good]
    gap = sides[0].mean(axis=0) - sides[1].mean(axis=0)
    covariance = sum(np.atleast_2d(np.cov(side, rowvar=False, bias=True)) for side in sides) / 2
    root = np.linalg.cholesky(covariance + _RIDGE * np.eye(len(gap)))
    weights = nnls(root.T, solve_triangular(root, gap, lower=True))[0]
    exact = (
        PERFECT_SCORE * weights / weights.sum()
        if weights.any()
        else np.full(len(gap), PERFECT_SCORE / len(gap))
    )
    points = np.floor(exact).astype(int)
    points[np.argsort(points - exact, kind="stable")[: PERFECT_SCORE - points.sum()]] += 1
    return points


def error_figure(confusion: Confusion, judged_on: str) -> Figure:
    meaning = f"The mean of the classes' error rates, on {judged_on}."
    return confusion.balanced_error.figure("checklist_error", "The checklist's held-out error", meaning)


def checks_table(checklist: Checklist) -> Table:
    order = np.argsort(-checklist.points, kind="stable")
    return Table(
        key="checklist",
        title="The checklist",
        columns=[
            "Check",
            "Passed when",
            "Points",
            *(f"“{label}” cards that pass (%)" for label in checklist.classes),
        ],
        rows=[
            [
                checklist.features[check],
                checklist.rule(check) if checklist.points[check] else "adds nothing to the others",
                int(checklist.points[check]),
                *np.round(100 * checklist.pass_rates[:, check]).astype(int).tolist(),
            ]
            for check in order
        ],
        help=f"A card with at least {checklist.pass_mark} of {PERFECT_SCORE} points is predicted to be "
        f"“{checklist.classes[checklist.good]}”. It is undecided if its missing values could change that.",
    )
