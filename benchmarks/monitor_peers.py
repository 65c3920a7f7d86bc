"""The charts that are compared, behind one interface, and the measure of their delays."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from analytics.contract import Monitor, Series
from analytics.monitoring.calibration import lowest_limit, mean_run_length

IN_CONTROL = 30
"""Points before the shift."""
LONGEST_DELAY = 800


@dataclass(frozen=True)
class Peer:
    points: Callable[[np.ndarray], Iterator[tuple[float, int]]]
    """Yields each point's statistic and the variable named first. Lazy, so that a run ends at its alarm."""
    own_limit: float | None = None

    def limit_on(self, in_control: np.ndarray) -> float:
        """The limit at which the true ARL0 is 200, found on fresh points."""
        statistics = [statistic for statistic, _ in islice(self.points(in_control), IN_CONTROL, None)]
        return lowest_limit(np.array(statistics), lambda alarm: mean_run_length(alarm) >= 200)


def plugin_peer(plugin: type[Monitor], history: np.ndarray, **settings: Any) -> Peer:
    names, parameters = [str(j) for j in range(history.shape[1])], plugin.parameters_model(**settings)
    state = plugin.fit(Series(names, history), parameters, 0, lambda done: None).state
    monitor = plugin(parameters, state)

    def points(values: np.ndarray) -> Iterator[tuple[float, int]]:
        start, memory = 0, None
        while start < len(values):
            stop = max(start * 3 // 2, IN_CONTROL + 12)
            run = monitor.monitor(Series(names, values[start:stop]), memory)
            yield from zip(
                run.statistic.tolist(), np.abs(run.contributions).argmax(axis=1).tolist(), strict=True
            )
            start, memory = stop, run.memory

    return Peer(points, state.values["limit"])


def maximum_of_cusums(history: np.ndarray) -> Peer:
    """Two-sided, on each standardised variable, with k = 0.5."""
    mean, scale = history.mean(axis=0), history.std(axis=0)

    def points(values: np.ndarray) -> Iterator[tuple[float, int]]:
        levels, sums = (values - mean) / scale, np.zeros(2 * len(mean))
        for step in np.hstack([levels, -levels]) - 0.5:
            sums = np.maximum(sums + step, 0)
            largest = int(sums.argmax())
            yield sums[largest], largest % len(mean)

    return Peer(points)


def _contrast_peer(history: np.ndarray, statistic_of: Callable[[np.ndarray, np.ndarray], float]) -> Peer:
    """Real-time contrasts of 10 points with 100. To save time, nothing is fitted before the shift."""
    mean, scale = history.mean(axis=0), history.std(axis=0)
    labels = np.repeat([0, 1], [100, 10])

    def points(values: np.ndarray) -> Iterator[tuple[float, int]]:
        yield from [(-np.inf, -1)] * IN_CONTROL
        for stop in range(IN_CONTROL + 1, len(values) + 1):
            both = (np.vstack([history[:100], values[stop - 10 : stop]]) - mean) / scale
            with config_context(assume_finite=True, skip_parameter_validation=True):
                statistic = statistic_of(both, labels)
            yield statistic, -1

    return Peer(points)


def contrasts_by_forest(history: np.ndarray, trees: int = 30) -> Peer:
    """Each tree learns from 10 points of each class. The statistic is the reference's out-of-bag accuracy."""
    rng = np.random.RandomState(0)
    tree = DecisionTreeClassifier(max_features="sqrt", random_state=rng)

    def statistic_of(both: np.ndarray, labels: np.ndarray) -> float:
        both, accuracy = both.astype(np.float32), []
        for _ in range(trees):
            bag = np.append(rng.randint(100, size=10), 100 + rng.randint(10, size=10))
            votes = tree.fit(both[bag], labels[bag], check_input=False).tree_.predict(both[:100])[:, 0]
            accuracy.append(np.delete(votes, bag[:10]).mean())
        return float(np.mean(accuracy))

    return _contrast_peer(history, statistic_of)


def contrasts_by_svm(history: np.ndarray) -> Peer:
    """The statistic is the gap between the window's and the reference's mean scores in an RBF machine."""
    machine = SVC(class_weight={0: 1, 1: 10}, C=0.1)

    def statistic_of(both: np.ndarray, labels: np.ndarray) -> float:
        scores = machine.fit(both, labels).decision_function(both)
        return float(scores[100:].mean() - scores[:100].mean())

    return _contrast_peer(history, statistic_of)


def delays(peer: Peer, limit: float, runs: list[np.ndarray], shift: np.ndarray) -> np.ndarray:
    """Rows of the points from the shift to the alarm, and whether a shifted variable was named first.

    The shift moves along the variables from run to run. A run that alarms before the shift is dropped.
    """
    found = []
    for number, run in enumerate(runs):
        moved, values = np.roll(shift, 7 * number), run.copy()
        values[IN_CONTROL:] += moved
        alarms = (
            (t, named) for t, (statistic, named) in enumerate(peer.points(values), 1) if statistic > limit
        )
        at, named = next(alarms, (len(values), -1))
        if at > IN_CONTROL:
            found.append((at - IN_CONTROL, named >= 0 and moved[named] != 0))
    return np.array(found, dtype=float)


def mean_and_error(values: np.ndarray) -> str:
    return f"{values.mean():.1f} ± {values.std(ddof=1) / np.sqrt(len(values)):.1f}"
