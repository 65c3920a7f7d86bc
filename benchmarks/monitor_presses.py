"""Faults added to real tablet presses: how many each chart catches, and how many untouched batches alarm."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.stats import chi2, f
from sklearn.decomposition import PCA

from analytics import MEWMA, RTCMonitor
from analytics.batches.machine import MachineChart
from analytics.contract import Series, State
from analytics.spc.measurements import IndividualsChart
from benchmarks.monitor_press_data import PRESSES, Batch, divided, joined, read_press
from benchmarks.tables import print_heading, print_row
from harness.monitor_references import PRESS_VARIABLES
from harness.reference_data import skip_without_them

ARL0 = 10_080
SIZES = {"main_comp": 0.05, "tbl_fill": 0.03, "SREL": 0.3, "ejection": 0.2}
"""Of the batch's median."""
FAULTS = {"Steps": 20, "Steps down": 20, "Steps of 60%": 20, "Ramps": 50, "Wider spread": 30}
"""Each must be caught within so many points."""
Chart = Callable[[Batch], np.ndarray]
"""Gives each point's statistic over its limit."""


def faults_in(batch: Batch) -> Iterator[tuple[str, Batch]]:
    """A ramp reaches the step's size in 40 points. Wider spread adds noise of three times the batch's own σ."""
    since, rng = np.arange(len(batch.values)) - _onset(batch), np.random.default_rng(batch.number)
    for name, share in SIZES.items():
        column = batch.values[:, PRESS_VARIABLES.index(name)]
        size, sigma = share * np.median(column), 1.4826 * np.median(np.abs(column - np.median(column)))
        shapes = (
            size,
            -size,
            0.6 * size,
            size * np.minimum(since / 40, 1),
            rng.normal(0, 3 * sigma, len(since)),
        )
        for fault, shape in zip(FAULTS, shapes, strict=True):
            added = np.outer(shape * (since >= 0), np.equal(PRESS_VARIABLES, name))
            yield fault, replace(batch, values=batch.values + added)


def _onset(batch: Batch) -> int:
    return len(batch.values) // 2 + 5


@dataclass(frozen=True)
class Peaks:
    """A chart's highest statistics, from which its results at any limit follow."""

    untouched: list[float]
    faults: dict[str, list[tuple[float, float]]]
    """After each fault; and in the untouched batch, from 30 points before it until its time is up."""

    def alarming(self, limit: float = 1) -> int:
        return sum(peak > limit for peak in self.untouched)

    def caught(self, fault: str, limit: float = 1) -> int:
        return sum(after > limit >= untouched for after, untouched in self.faults[fault])


def peaks_of(chart: Chart, later: list[Batch]) -> Peaks:
    peaks = Peaks([], {fault: [] for fault in FAULTS})
    for batch in later:
        untouched, onset = chart(batch), _onset(batch)
        peaks.untouched.append(untouched.max())
        for fault, faulty in faults_in(batch):
            end = onset + FAULTS[fault]
            cut = replace(faulty, values=faulty.values[:end], restarts=faulty.restarts[:end])
            peaks.faults[fault].append((chart(cut)[onset:].max(), untouched[onset - 30 : end].max()))
    return peaks


def pooled(each: list[Peaks]) -> Peaks:
    faults = {fault: [pair for peaks in each for pair in peaks.faults[fault]] for fault in FAULTS}
    return Peaks([peak for peaks in each for peak in peaks.untouched], faults)


def _ours(fitted: RTCMonitor, usual: float, noise: float) -> Chart:
    """The default chart, with its two margins multiplied."""
    arrays = fitted.state_.arrays
    margins = {"usual": usual * arrays["usual"], "noise": noise * arrays["noise"]}
    chart = MachineChart(State(fitted.state_.values, arrays | margins))
    names = fitted.state_.values["variables"]
    return lambda batch: chart.monitor(Series(names, batch.values), None).statistic / chart.limit


def _from_other_batches(presses: Iterable[tuple[list[Batch], list[Batch]]]) -> Peaks:
    """Begin each press's good period a quarter, a half and three quarters of the way through its batches."""
    found = []
    for (history, later), share in product(presses, (0.25, 0.5, 0.75)):
        batches = history + later
        first = int(share * len(batches))
        good, others = divided(batches[first:] + batches[:first])
        found.append(peaks_of(_ours(RTCMonitor(arl0=ARL0).fit(**joined(good)), 1, 1), others))
    return pooled(found)


def _centred(batch: Batch) -> Batch:
    return replace(batch, values=batch.values - batch.values[:10].mean(axis=0))


def _peers(history: list[Batch]) -> dict[str, Chart]:
    """Each batch is centred on its first ten points, without which every set point would alarm."""
    learned = joined([_centred(batch) for batch in history])
    varying = learned["X"].std(axis=0) > 1e-9
    values, restarts = learned["X"][:, varying], learned["restarts"]
    parameters = IndividualsChart.parameters_model(arl0=ARL0 * varying.sum())
    singles = [
        IndividualsChart(
            parameters,
            IndividualsChart.fit(Series(["x"], x[:, None], restarts), parameters, 0, lambda done: None).state,
        )
        for x in values.T
    ]
    centres, widths = np.transpose([(each.centre, each.width * each.sigma) for each in singles])
    mewma = MEWMA(ARL0, random_state=0).fit(values, restarts=restarts)
    mean, scale, points = values.mean(axis=0), values.std(axis=0), len(values)
    pca = PCA(0.8).fit((values - mean) / scale)

    def t2_and_q(x: np.ndarray) -> np.ndarray:
        scores = pca.transform(x := (x - mean) / scale)
        squares = (scores**2 / pca.explained_variance_).sum(axis=1)
        return np.array([squares, ((x - pca.inverse_transform(scores)) ** 2).sum(axis=1)])

    kept, q = pca.n_components_, t2_and_q(values)[1]
    t2_limit = kept * (points**2 - 1) / points / (points - kept) * f.isf(0.5 / ARL0, kept, points - kept)
    q_limit = (
        q.var() / 2 / q.mean() * chi2.isf(0.5 / ARL0, 2 * q.mean() ** 2 / q.var())
    )  # Box's approximation.
    charts: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
        "I-MR on each variable": lambda x, _restarts: (np.abs(x - centres) / widths).max(axis=1),
        "MEWMA": lambda x, restarts: mewma.monitor(x, restarts=restarts).statistic / mewma.limit_,
        "PCA's T² and Q": lambda x, _restarts: (t2_and_q(x).T / [t2_limit, q_limit]).max(axis=1),
    }
    return {
        name: lambda batch, chart=chart: chart(_centred(batch).values[:, varying], batch.restarts)
        for name, chart in charts.items()
    }


def _print(name: str, peaks: Peaks, limit: float = 1) -> None:
    caught = (f"{peaks.caught(fault, limit) / len(peaks.faults[fault]):.0%}" for fault in FAULTS)
    print_row(name, f"{peaks.alarming(limit)} of {len(peaks.untouched)}", *caught)


def main() -> None:
    skip_without_them()
    presses = {press: read_press(press) for press in PRESSES}
    fitted = {press: RTCMonitor(arl0=ARL0).fit(**joined(history)) for press, (history, _) in presses.items()}
    ours = {
        margins: {press: peaks_of(_ours(fitted[press], *margins), presses[press][1]) for press in PRESSES}
        for margins in product((1, 0.8, 1.25), repeat=2)
    }
    columns = "Untouched batches that alarm", *FAULTS
    print_heading("Faults caught", "Chart", *columns)
    _print("RTC-LR, default settings", default := pooled(list(ours[1, 1].values())))
    _print("The same, learning from other batches", _from_other_batches(presses.values()))
    peers = {press: _peers(history) for press, (history, _) in presses.items()}
    for name in peers[PRESSES[0]]:
        peaks = pooled([peaks_of(peers[press][name], presses[press][1]) for press in PRESSES])
        _print(name, peaks)
        _print("The same, with its limit raised", peaks, sorted(peaks.untouched)[-default.alarming() - 1])

    print_heading("The two margins chosen on the other three presses", "Press (usual, noise)", *columns)
    left_out = []
    for press in PRESSES:
        others = {
            key: pooled([each for p, each in found.items() if p != press]) for key, found in ours.items()
        }
        # A needless alarm costs as much as one batch's four steps missed.
        best = max(others, key=lambda key: others[key].caught("Steps") - len(SIZES) * others[key].alarming())
        left_out.append(ours[best][press])
        _print(f"{press} {best}", left_out[-1])
    _print("All", pooled(left_out))

    print_heading(
        "The untouched batches that alarm", "Press", "Batch", "Point", "Variable", "From", "To", "Cause"
    )
    for press, (_history, later) in presses.items():
        for batch in later:
            run = fitted[press].monitor(**joined([batch]))
            if run.alarm.any():
                column = np.abs(run.contributions[at := run.alarm.argmax()]).argmax()
                levels = run.band.centre[at, column], np.median(batch.values[at - 3 : at + 1, column])
                cells = PRESS_VARIABLES[column], *(f"{level:.3g}" for level in levels), run.causes[at]
                print_row(press, batch.number, f"{at + 1} of {len(run.alarm)}", *cells)


if __name__ == "__main__":
    main()
