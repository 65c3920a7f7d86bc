"""Compares a batch with the course that the good batches took."""

import numpy as np
import scipy  # It loads `special` on first use, which would add a tenth of a second to every start.

from analytics.batches.alignment import Course, align
from analytics.batches.behaviour import batches_in, whole_batches
from analytics.batches.chart import BATCHES_BETWEEN_FALSE_ALARMS, BatchwiseChart, Judged, batchwise_report
from analytics.batches.robust import moments
from analytics.contract import Fit, Progress, Series, State
from analytics.monitoring.covariance import FOLDS, fill_gaps, inverse_root
from analytics.monitoring.multivariable import Arrays, pack, unpack
from analytics.monitoring.scaling import Scaling, rounding_noise
from analytics.monitoring.series import IGNORED_SHARE, batches_of, smallest_changes_of
from analytics.monitoring.smoothing import smooth

_QUICK, _SLOW = 0.4, 0.05
_REACHES = np.array([1, 3, 40, 5])
"""For each view of the deviations, how many points back a change that it sees may have begun."""
_FARTHEST = 1e6


def _views(deviations: np.ndarray, averages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the point, its quick and slow averages, and their difference; and the averages to carry on.

    The slow average finds a small offset that lasts. The difference finds a step in a batch that runs, as good
    ones do, a little above or below the course throughout.
    """
    quick, slow = smooth(deviations, _QUICK, averages[0]), smooth(deviations, _SLOW, averages[1])
    return np.array([deviations, quick, slow, quick - slow]), np.array([quick[-1], slow[-1]])


def _whitener(deviations: np.ndarray, batches: int) -> np.ndarray:
    """A batch's points are much alike, so the correlations are shrunk by the number of batches."""
    known = np.nan_to_num(deviations)
    covariance = known.T @ known / len(known)
    sigma = np.sqrt(np.maximum(np.diag(covariance), 0.01))
    correlation = covariance / np.outer(sigma, sigma) * batches / (batches + len(sigma))
    np.fill_diagonal(correlation, 1)
    return inverse_root(correlation) / sigma


def _limit(largest: np.ndarray, chance: float) -> float:
    """What a new batch's largest distance exceeds with this chance, if the logarithms are normal."""
    logs, count = np.log(np.maximum(largest, 1)), len(largest)
    # A few batches can be alike by luck, and Student's t on so few is too wide to be of use. So their
    # spread is pooled with a typical one, which counts as five batches.
    sigma = np.sqrt((logs.var() * count + 5 * 0.15**2) / (count + 4) * (1 + 1 / count))
    return float(np.exp(logs.mean() + scipy.special.stdtrit(count + 4, 1 - chance) * sigma))


class CourseChart(BatchwiseChart):
    causes = (
        "A value is far from the good batches' course",
        "The latest points have left the good batches' course",
        "The batch has been off the good batches' course for long",
        "The batch has turned away from its course",
    )

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.course = unpack(Course, state)

    @classmethod
    def fit(cls, data: Series, arl0: float | None, progress: Progress) -> Fit:
        batches = whole_batches(batches_in(data))
        values, count = np.vstack(batches), len(batches)
        # Where every batch had the same value, such as a closed valve's 0, a trace more is still no fault.
        least = np.fmax(
            np.sqrt(moments(values)[2]) / 200, rounding_noise(np.nanmax(np.abs(data.values), axis=0))
        )
        ignored = IGNORED_SHARE * smallest_changes_of(data)
        aligned, pace = align(batches, least, ignored)
        progress(0.6)
        folds = np.arange(count) % FOLDS
        others = [
            Course.fit(aligned[folds != fold], pace, least, ignored) for fold in range(min(FOLDS, count))
        ]
        held_out = []
        for batch, fold in zip(batches, folds, strict=True):
            at = others[fold].follow(batch, 0, None)[0]
            held_out.append(
                np.clip((batch - others[fold].mean[at]) / others[fold].sigma[at], -_FARTHEST, _FARTHEST)
            )
        # A glitch in one good batch must not set the scale of its variable.
        tamed = [np.clip(np.nan_to_num(each), -6, 6) for each in held_out]
        start = np.zeros((2, values.shape[1]))
        seen = np.hstack([_views(each, start)[0] for each in tamed])
        whiteners = np.array([_whitener(view, count) for view in seen])
        distances = [
            _distances(_views(fill_gaps(each, whiteners[0]), start)[0], whiteners)[0] for each in held_out
        ]
        chance = min(len(values) / count / arl0, 0.9) if arl0 else 1 / BATCHES_BETWEEN_FALSE_ALARMS
        largest = np.array([each.max(axis=1) for each in distances])
        limits = np.array([_limit(each, chance / len(whiteners)) for each in largest.T])
        arrays = pack(Course.fit(aligned, pace, least, ignored)) | {
            "whiteners": whiteners / limits[:, None, None],
        }
        learned = {
            "variables": list(data.variables),
            "limit": 1.0,
            "has_batches": bool(batches_of(data).any()),
        }
        report = batchwise_report(
            f"Learned the usual course from {count:,} batches of {values.shape[1]:,} variables. Each batch is "
            "compared with it"
            + (", at the batch's own pace. " if pace.any() else ". ")
            + f"About one good batch in {1 / chance:,.0f} should alarm.",
            [(each / limits[:, None]).max(axis=0) for each in distances],
            1.0,
            "Each was judged by the course of the others.",
            Scaling.fit(data.values).warnings(data.variables),
        )
        progress(1.0)
        return Fit(State(learned, arrays), report)

    def skips(self, batch: int) -> bool:
        """Between batches there is no course to keep to."""
        return not batch and self.state.values["has_batches"]

    def judge(self, values: np.ndarray, age: int, memory: Arrays) -> tuple[Judged, Arrays]:
        whiteners, ignored = self.state.arrays["whiteners"], self.course.ignored
        at, costs = self.course.follow(values, age, memory.get("costs"))
        centre, sigma = self.course.mean[at], self.course.sigma[at]
        # Within 2σ, hiding the small values would leave only large noise to be seen.
        is_small = (np.abs(values - centre) < ignored) & (ignored > 2 * sigma)
        deviations = np.where(is_small, np.nan, np.clip((values - centre) / sigma, -_FARTHEST, _FARTHEST))
        averages = memory.get("averages", np.zeros((2, values.shape[1])))
        views, averages = _views(fill_gaps(deviations, whiteners[0]), averages)
        distances, whitened = _distances(views, whiteners)
        rows, cause = np.arange(len(values)), distances.argmax(axis=0)
        # Of two correlated variables, the one that has itself left the course is named first.
        contributions = np.abs(whitened[cause, rows]) * views[cause, rows]
        run_length = np.minimum(_REACHES[cause], age + rows + 1)
        judged = Judged(
            distances[cause, rows], cause, run_length, contributions, centre, np.maximum(3 * sigma, ignored)
        )
        return judged, {"costs": costs, "averages": averages}


def _distances(views: np.ndarray, whiteners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each view's Mahalanobis distances, shape (views, points), and the whitened views."""
    # matvec works row by row. A matrix product would round differently for each size of delivery.
    whitened = np.matvec(whiteners[:, None], views)
    return np.sqrt((whitened**2).sum(axis=2)), whitened
