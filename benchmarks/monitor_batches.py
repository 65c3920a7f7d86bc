"""Batches with a course, beside multiway PCA; and the signals that lasting changes give."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.stats import chi2, f

from analytics import BatchChart, RTCMonitor
from benchmarks.monitor_press_data import read_press
from benchmarks.tables import print_heading, print_row
from harness.monitor_references import PRESS_VARIABLES, read_dupont
from harness.reference_data import FOLDER, skip_without_them

GOOD, COMPONENTS = 36, 3
Alarms = Callable[[np.ndarray], np.ndarray]


def _labelled(batches: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    return {
        "X": np.vstack(batches),
        "batches": np.repeat(range(len(batches)), [len(each) for each in batches]),
    }


def ours(good: list[np.ndarray]) -> Alarms:
    chart = RTCMonitor().fit(**_labelled(good))
    return lambda batch: chart.monitor(**_labelled([batch])).alarm


def multiway_pca(good: list[np.ndarray], chance: float) -> Alarms:
    """Nomikos and MacGregor's running chart: scores from the samples so far, and the newest sample's error."""
    count, (samples, variables) = len(good), good[0].shape
    unfolded = np.reshape(good, (count, -1))
    mean, scale = unfolded.mean(axis=0), unfolded.std(axis=0, ddof=1)
    scale[scale < 1e-9] = np.inf
    loadings = np.linalg.svd((unfolded - mean) / scale, full_matrices=False)[2][:COMPONENTS]
    loadings = loadings.T.reshape(samples, variables, COMPONENTS)
    inverses = np.linalg.pinv(np.cumsum(loadings.mT @ loadings, axis=0))

    def scores_and_errors(batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        levels = ((batch.ravel() - mean) / scale).reshape(samples, variables)
        scores = np.matvec(inverses, np.cumsum(np.matvec(loadings.mT, levels), axis=0))
        return scores, ((levels - np.matvec(loadings, scores)) ** 2).sum(axis=1)

    scores, errors = map(np.array, zip(*map(scores_and_errors, good), strict=True))
    precisions = np.linalg.inv(np.einsum("bti,btj->tij", scores, scores) / (count - 1))
    t2_limit = (
        COMPONENTS
        * (count**2 - 1)
        / count
        / (count - COMPONENTS)
        * f.isf(chance, COMPONENTS, count - COMPONENTS)
    )
    near = [errors[:, max(t - 2, 0) : t + 3] for t in range(samples)]
    means, variances = np.transpose([(each.mean(), each.var()) for each in near])
    error_limits = variances / 2 / means * chi2.isf(chance, 2 * means**2 / variances)

    def alarms(batch: np.ndarray) -> np.ndarray:
        scores, errors = scores_and_errors(batch)
        return (np.vecdot(scores, np.matvec(precisions, scores)) > t2_limit) | (errors > error_limits)

    return alarms


def _at_own_pace(batch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Resample to between 80 and 125 points, with a first half that is faster or slower than the second."""
    done = np.linspace(0, 1, rng.integers(80, 126))
    done += rng.uniform(-0.06, 0.06) * np.sin(np.pi * done)
    return np.column_stack([np.interp(done, np.linspace(0, 1, len(batch)), column) for column in batch.T])


def courses() -> None:
    batches, rng = read_dupont(FOLDER), np.random.default_rng(0)
    columns = "Chart", "Of 50 to 55, alarm", "49 alarms at sample", "Good batches that alarm, each left out"
    print_heading("DuPont's reactor, learning from batches 1 to 36", *columns)
    for name, learn, each in (
        ("RTC-LR, default settings", ours, batches),
        ("The same, batches made unequal in length", ours, [_at_own_pace(batch, rng) for batch in batches]),
        ("Multiway PCA, 99% at each sample", partial(multiway_pca, chance=0.01), batches),
        ("Multiway PCA, 99% for the batch", partial(multiway_pca, chance=0.01 / 200), batches),
    ):
        alarms = learn(each[:GOOD])
        false = sum(learn(each[:out] + each[out + 1 : GOOD])(each[out]).any() for out in range(GOOD))
        first = f"{alarms(each[48]).argmax() + 1} of {len(each[48])}" if alarms(each[48]).any() else "never"
        print_row(name, sum(alarms(batch).any() for batch in each[49:]), first, f"{false} of {GOOD}")


def _print_signals(name: str, good: list[np.ndarray], later: list[np.ndarray], variables: list[str]) -> None:
    run = BatchChart().fit(**_labelled(good)).monitor(**_labelled(later))
    leading = np.abs(run.scores).max(axis=1).argmax(axis=1)
    signals = ", ".join(
        f"{len(good) + at + 1} ({variables[leading[at]]})" for at in np.flatnonzero(run.signal)
    )
    print_row(name, len(good), f"{(run.statistic > 1).sum()} of {len(later)}", signals)


def lasting_changes() -> None:
    print_heading(
        "One point for each batch", "Data", "Good batches", "Later ones unlike them", "Signals, at batch"
    )
    history, later = read_press(25)
    presses = [batch.values for batch in history + later]
    third = [batch.campaign for batch in history + later].index(later[-1].campaign)
    for good in (len(history), third):
        _print_signals(
            f"press-25, whose third campaign begins with batch {third + 1}",
            presses[:good],
            presses[good:],
            PRESS_VARIABLES,
        )
    secom = np.genfromtxt(FOLDER / "secom.csv", delimiter=",", names=True)
    sensors = list(secom.dtype.names[3:])
    lots = np.array_split(np.column_stack([secom[name] for name in sensors]), len(secom) // 50)
    _print_signals("SECOM, in lots of 50 units", lots[:12], lots[12:], sensors)

    print_heading(
        "SECOM's later units, one false alarm in 10,000", "Reference", "Units in alarm", "Lots with an alarm"
    )
    units, numbers = _labelled(lots).values()
    for name, design, batches in (
        ("The first 12 lots", "adaptive", None),
        ("The same lot, given `batches`", "adaptive", numbers),
        ("The points before, by the design `recent`", "recent", None),
    ):
        good, later = (
            {"X": units[part], "batches": None if batches is None else batches[part]}
            for part in (numbers < 12, numbers >= 12)
        )
        alarm = RTCMonitor(design, 10_000, 0).fit(**good).monitor(**later).alarm
        print_row(
            name, f"{alarm.mean():.1%}", f"{len(set(numbers[numbers >= 12][alarm]))} of {len(lots) - 12}"
        )


def main() -> None:
    skip_without_them()
    courses()
    lasting_changes()


if __name__ == "__main__":
    main()
