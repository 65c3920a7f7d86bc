"""Judge the advisor on cases later than those it learned from, and report it."""

from contextlib import suppress
from itertools import pairwise
from typing import cast

import numpy as np
from sklearn.base import clone

from analytics.contract import Chart, Figure, Progress, Report, Skill, Table, Trace, UnusableData
from analytics.contract.skill import wilson_interval
from analytics.knn.conclusion import title_of
from analytics.knn.estimator import MIN_ANSWERS, IterativeKNN
from analytics.knn.evaluation import Outcome
from analytics.knn.records import Record

_HELD_OUT_SHARE = 0.2
_MOST_HELD_OUT = 1000
_HISTORY_SHARES = (1 / 8, 1 / 3, 1)
_FEW = 30
_ENOUGH_FOR_SKILL = 50
_STRETCHES = (0.3, 0.5, 0.75, 1)


def write_report(knn: IterativeKNN, cases: list[Record], progress: Progress) -> Report:
    """Refit on ever more of the earlier cases, and judge each refit on the same later ones."""
    curves: dict[str, dict[int, Outcome]] = {name: {} for name in knn.targets_}
    splits = _splits(knn)
    for done, (cut, names) in enumerate(splits.items()):
        answered = np.any([knn.targets_[name].answers.answered for name in names], axis=0)
        later = [cases[row] for row in np.flatnonzero(answered) if row >= cut][:_MOST_HELD_OUT]
        for share in _HISTORY_SHARES:
            start = int(np.quantile(np.flatnonzero(answered[:cut]), 1 - share))
            try:
                trial = _trial(knn, cases[start if share < 1 else 0 : cut])
            except UnusableData:
                continue  # So short a history has too few answers, and the curve starts later.
            suggestions = trial.suggest(later)
            for name in set(names) & set(trial.targets_):
                outcome = Outcome.of([each[name] for each in suggestions], later, name)
                curves[name][int(trial.targets_[name].answers.answered.sum())] = outcome
            progress((done + share) / len(splits))
    outcomes = {name: curve[max(curve)] for name, curve in curves.items() if curve}
    return Report(
        summary=_summary(len(cases), outcomes),
        skill=_skill(knn, cases, outcomes),
        warnings=_warnings(knn, outcomes),
        figures=[
            figure
            for name, outcome in outcomes.items()
            for figure in _figures(name, outcome, knn.targets_[name].severity)
        ],
        tables=_tables(knn) if knn.targets_ else [],
        charts=_charts(knn, curves, outcomes) if knn.targets_ else [],
    )


def _splits(knn: IterativeKNN) -> dict[int, list[str]]:
    """Return the rows at which held-out cases start, each with the targets that are judged from there.

    Targets share a row where they can, to save refits. One that only part of the history has gets its own.
    """
    splits: dict[int, list[str]] = {}
    for name, target in knn.targets_.items():
        rows = np.flatnonzero(target.answers.answered)
        wanted = min(max(round(len(rows) * _HELD_OUT_SHARE), 1), _MOST_HELD_OUT)
        suitable = (cut for cut in splits if wanted / 1.5 <= np.count_nonzero(rows >= cut) <= wanted * 1.5)
        splits.setdefault(next(suitable, int(rows[-wanted])), []).append(name)
    return splits


def _summary(cases: int, outcomes: dict[str, Outcome]) -> str:
    results = [
        f"{title_of(name).lower()} in {outcome.right.sum():,} of {len(outcome.right):,}"
        for name, outcome in outcomes.items()
    ]
    judged = f" On later cases that it had not seen, its first suggestion was right for {', '.join(results)}."
    return f"Learned from {cases:,} cases.{judged if results else ''}"


def _warnings(knn: IterativeKNN, outcomes: dict[str, Outcome]) -> list[str]:
    warnings = []
    for name in knn.targets:
        judged = len(outcomes[name].right) if name in outcomes else 0
        if name not in knn.targets_:
            so = "labels are ranked by their names alone" if name in knn.names_ else "none is suggested"
            warnings.append(f"{title_of(name)}: fewer than {MIN_ANSWERS} cases have an answer, so {so}.")
        elif judged < _FEW:
            warnings.append(
                f"{title_of(name)}: too few held-out cases ({judged}) for the figures to be trusted."
            )
    return warnings


def _skill(knn: IterativeKNN, cases: list[Record], outcomes: dict[str, Outcome]) -> Skill:
    """A short history's latest fifth is too few cases to tell skill from luck, so earlier ones are judged too."""
    answers = {name: list(zip(each.truth, each.first, strict=True)) for name, each in outcomes.items()}
    if max(map(len, answers.values()), default=0) < _ENOUGH_FOR_SKILL:
        answers = {name: [] for name in knn.targets_}
        for start, end in pairwise(round(share * len(cases)) for share in _STRETCHES):
            with suppress(UnusableData):
                trial, later = _trial(knn, cases[:start]), cases[start:end][:_MOST_HELD_OUT]
                suggestions = trial.suggest(later)
                for name in trial.targets_:
                    outcome = Outcome.of([each[name] for each in suggestions], later, name)
                    answers[name] += zip(outcome.truth, outcome.first, strict=True)
    return Skill.of_answers(list(answers.values()), max(map(len, answers.values()), default=0))


def _trial(knn: IterativeKNN, cases: list[Record]) -> IterativeKNN:
    return cast(IterativeKNN, clone(knn).set_params(remedy=None).fit(cases))


def _figures(target: str, outcome: Outcome, severity: list[str]) -> list[Figure]:
    def figure(key: str, name: str, value: float | None, meaning: str) -> Figure:
        percent = None if value is None else 100 * float(value)
        return Figure(
            key=f"{target}_{key}", name=f"{title_of(target)}: {name}", value=percent, unit="%", help=meaning
        )

    def share(key: str, name: str, hits: np.ndarray, meaning: str) -> Figure:
        made = figure(key, name, hits.mean() if len(hits) else None, f"{meaning} Cases: {len(hits):,}.")
        if len(hits):
            low, high = wilson_interval(hits.mean(), len(hits))
            made.interval = 100 * low, 100 * high
        return made

    return [
        share("first", "right first", outcome.right, "The first suggestion was one of the case's answers."),
        share(
            "top_three", "among the top three", outcome.among_three, "One of the first three suggestions was."
        ),
        *(
            share(
                "top_recall",
                f"recall of “{grade}”",
                outcome.found(grade),
                "Of the cases of this grade, it came first.",
            )
            for grade in severity[:1]
        ),
        share("decided", "decided", outcome.decided, "The advisor put an answer forward."),
        share(
            "right_decided",
            "right when decided",
            outcome.right[outcome.decided],
            "The answer put forward was right.",
        ),
        figure(
            "macro_f1",
            "macro-F1",
            outcome.macro_f1(),
            "How good the first suggestion is when rare classes count as much as common ones.",
        ),
        figure(
            "calibration",
            "calibration error",
            outcome.calibration_error(),
            "The mean gap between stated confidence and observed accuracy. Lower is better.",
        ),
    ]


def _tables(knn: IterativeKNN) -> list[Table]:
    shares = knn.field_weights_
    return [
        Table(
            title="What was learned",
            columns=["Target", "Cases", "Classes", "Neighbours (k)", "Cases at under half weight"],
            rows=[
                [
                    title_of(name),
                    int(t.answers.answered.sum()),
                    len(t.answers.classes),
                    t.k,
                    int((t.weights < 0.5).sum()),
                ]
                for name, t in knn.targets_.items()
            ],
            help="A case at low weight often disagrees with those most like it, and may be mislabelled.",
        ),
        Table(
            title="What each field is worth (%)",
            columns=["Field", *map(title_of, shares)],
            rows=[
                [title_of(field), *(round(100 * each[field], 1) for each in shares.values())]
                for field in next(iter(shares.values()))
            ],
        ),
    ]


def _charts(
    knn: IterativeKNN, curves: dict[str, dict[int, Outcome]], outcomes: dict[str, Outcome]
) -> list[Chart]:
    def trace(name: str, x: np.ndarray, shares: np.ndarray) -> Trace:
        return Trace(name=title_of(name), x=x.astype(float).tolist(), y=(100 * shares).tolist())

    by_size, calibration = [], []
    for name, outcome in outcomes.items():
        sizes = sorted(curves[name])
        by_size.append(
            trace(name, np.array(sizes), np.array([1 - curves[name][n].right.mean() for n in sizes]))
        )
        _, stated, observed = outcome.reliability()
        calibration.append(trace(name, 100 * stated, observed))
    return [
        Chart(
            title="Error against history size",
            x_label="Cases learned from",
            y_label="First suggestion wrong (%)",
            traces=by_size,
            help="Every point of a line is judged on the same later cases.",
        ),
        Chart(
            title="Calibration",
            x_label="Stated confidence (%)",
            y_label="Right (%)",
            traces=[*calibration, Trace(name="Ideal", x=[0.0, 100.0], y=[0.0, 100.0])],
        ),
        Chart(
            title="Choice of k",
            x_label="Neighbours",
            y_label="Leave-one-out error of the vote (%)",
            traces=[trace(name, np.arange(len(t.errors)) + 1, t.errors) for name, t in knn.targets_.items()],
        ),
    ]
