"""Fitting a classifier for approval: judged on later cards first, then fitted on them all."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from analytics.contract import Fit, LabelledCards, Progress
from analytics.discriminant.error_rates import Confusion, errors_in_theory
from analytics.discriminant.fitting import class_offsets, fit_linear, fit_quadratic
from analytics.discriminant.grading import Grader
from analytics.discriminant.parameters import GradingParameters
from analytics.discriminant.report import Trial, write_report
from analytics.discriminant.rule import Rule
from analytics.discriminant.sample import MIN_CARDS, Sample


def train(
    cards: LabelledCards, parameters: GradingParameters, seed: int, progress: Progress, *, linear: bool
) -> Fit:
    sample = Sample.of_cards(cards)
    good = None if cards.good is None else sample.code_of(cards.good)
    warnings = sample.warnings(cards.features)
    if good is None and parameters.cost != 1:
        warnings.append("No class is marked as good, so the cost of passing a bad card was not used.")

    def fit(sample: Sample) -> Rule:
        priors = sample.counts if parameters.priors == "observed" else np.ones(len(sample.classes))
        return (fit_linear if linear else fit_quadratic)(sample, class_offsets(priors, good, parameters.cost))

    grader = Grader(
        fit(sample),
        list(cards.features),
        sample.classes.tolist(),
        good,
        parameters.min_confidence,
        sample.reach,
    )
    progress(0.4)
    later, in_time_order = _later_cards(sample, parameters.held_out / 100)
    if not in_time_order:
        warnings.append(
            "The classes are not spread over the period, so the latest cards of each class were held out, "
            "rather than the latest of all. A change over time may pass for a difference between classes."
        )
    trial = _trial(np.asarray(cards.values, dtype=float), sample, later, fit, grader)
    progress(0.8)
    report = write_report(grader, sample, trial, errors_in_theory(grader.rule, sample.counts, seed), warnings)
    progress(1)
    return Fit(grader.to_state(), report)


def _later_cards(sample: Sample, share: float) -> tuple[np.ndarray, bool]:
    """Mark the cards to hold out, and say whether one cut in time would do."""
    counts = sample.counts
    later = np.arange(len(sample.codes)) >= round(len(sample.codes) * (1 - share))
    earlier = sample.rows(~later).counts
    if (earlier >= np.minimum(counts, 2)).all() and (earlier < counts)[counts >= MIN_CARDS].all():
        return later, True
    kept = np.maximum(np.floor(counts * (1 - share)), 1)
    return sample.position_in_class() >= kept[sample.codes], False


def _trial(
    values: np.ndarray, sample: Sample, later: np.ndarray, fit: Callable[[Sample], Rule], grader: Grader
) -> Trial:
    earlier = sample.rows(~later)
    log_scores = fit(earlier).log_scores(values[later])
    true = sample.codes[later]
    return Trial(
        codes=true,
        scores=grader.scores(log_scores)[0],
        decided=replace(grader, reach=earlier.reach).decided(values[later], log_scores),
        confusion=Confusion.of(true, log_scores.argmax(axis=1), len(sample.classes)),
    )
