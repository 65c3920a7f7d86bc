"""The rules for monitors."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from analytics.conformance.subject import Kind, Subject, finite, require, same
from analytics.contract import Monitor, Monitoring, Series, State

_POINTS = 90
_ONE_A_POINT = ("statistic", "upper", "lower", "alarm", "run_length", "causes")


def example_series(plugin: type[Monitor]) -> Series:
    """Counts, which suit charts of measurements as well. A second variable can serve as a sample size."""
    means = [25, 200, 60][: plugin.max_variables]
    values = np.random.default_rng(0).poisson(means, (400, len(means))).astype(float)
    return Series(["rejects", "sampled", "force"][: len(means)], values)


def every_point_is_judged(subject: Subject) -> None:
    series = _eventful(subject.data)
    _check_run(subject.loaded().monitor(series, None), series)


def any_split_gives_the_same_result(subject: Subject) -> None:
    series = _eventful(subject.data)
    whole, memory, runs = subject.loaded().monitor(series, None), None, []
    for start, stop in pairwise([0, 1, 2, 13, 30, 31, 52, 53, _POINTS]):
        # Each delivery may reach another worker, which has only the stored state and memory.
        runs.append(subject.loaded().monitor(_part(series, slice(start, stop)), memory))
        memory = State.from_bytes(runs[-1].memory.to_bytes())
    for name in (*_ONE_A_POINT, "contributions"):
        joined = np.concatenate([getattr(run, name) for run in runs])
        require(same(joined, getattr(whole, name)), f"The {name} depends on how the points are delivered.")


def too_little_is_refused(subject: Subject) -> None:
    subject.require_refusal(_part(subject.data, slice(0)), "no points")
    subject.require_refusal(_part(subject.data, slice(1)), "one point")
    nothing = np.full(subject.data.values.shape, np.nan)
    subject.require_refusal(replace(subject.data, values=nothing), "only missing values")


def awkward_history_is_fitted_or_refused(subject: Subject) -> None:
    gapped, stuck = subject.data.values.astype(float), subject.data.values.copy()
    gapped[::23, 0] = np.nan
    stuck[:, -1] = np.nanmax(stuck[:, -1])
    series = _eventful(subject.data)
    for what, values in (("missing values", gapped), ("a constant variable", stuck)):
        if fit := subject.fit_or_refusal(replace(subject.data, values=values), what):
            require(finite(fit.report), f"Given {what}, its report holds NaN or infinity.")
            _check_run(subject.loaded(fit).monitor(series, None), series)


def _eventful(history: Series) -> Series:
    """Return points like the history's, with gaps, a restart and then a large shift."""
    values = history.values[np.arange(_POINTS) % len(history.values)].astype(float)
    values[50:, 0] += np.ceil(5 * np.nanstd(history.values[:, 0]))
    values[7, 0] = values[12] = np.nan
    return Series(history.variables, values, np.arange(_POINTS) == 30)


def _part(series: Series, points: slice) -> Series:
    return Series(
        series.variables, series.values[points], None if series.restarts is None else series.restarts[points]
    )


def _check_run(run: Monitoring, series: Series) -> None:
    for name in _ONE_A_POINT:
        require(np.shape(getattr(run, name)) == (_POINTS,), f"The {name} needs one entry for each point.")
    require(run.contributions.shape == series.values.shape, "Contributions need the shape of the values.")
    require(run.alarm.dtype == bool, "Alarms must be booleans.")
    require(not np.isinf([run.statistic, run.upper, run.lower]).any(), "Use NaN, not infinity, for no value.")
    require(finite(run.contributions[run.alarm]), "An alarm's contributions must be finite.")
    require((run.run_length[run.alarm] >= 1).all(), "An alarm's run length must be 1 or more.")
    require(all(run.causes[point] for point in np.flatnonzero(run.alarm)), "An alarm needs its cause.")


MONITORS = Kind(
    example_series,
    lambda model, series: model.monitor(_part(series, slice(_POINTS)), None),
    [
        every_point_is_judged,
        any_split_gives_the_same_result,
        too_little_is_refused,
        awkward_history_is_fitted_or_refused,
    ],
)
