"""What QA reads before approving a discriminant."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from analytics.contract import Chart, Figure, Report, Skill, Table, Trace
from analytics.discriminant.error_rates import Confusion, Rate
from analytics.discriminant.grading import Grader
from analytics.discriminant.sample import Sample
from analytics.discriminant.weights import weight_chart, weight_tables
from analytics.wording import significant

_BINS = 24


@dataclass(frozen=True)
class Trial:
    """How the later cards fared under a model of the earlier ones."""

    codes: np.ndarray
    scores: np.ndarray
    decided: np.ndarray
    confusion: Confusion


@dataclass(frozen=True)
class _Mistake:
    key: str
    name: str
    meaning: str
    in_theory: Rate
    held_out: Rate


def write_report(
    grader: Grader, sample: Sample, trial: Trial, theory: Confusion, warnings: list[str]
) -> Report:
    mistakes = _mistakes(grader, trial.confusion, theory)
    judged_on = f"the {len(trial.codes):,} latest cards, predicted by a model of the earlier ones"
    figures = [
        trial.confusion.accuracy_figure(judged_on),
        *(
            mistake.held_out.figure(mistake.key, mistake.name, f"{mistake.meaning}, among {judged_on}.")
            for mistake in mistakes
        ),
        Rate.of((~trial.decided).sum(), len(trial.decided)).figure(
            "undecided",
            "Undecided",
            "The share of those cards too near the boundary for a prediction. "
            "The other figures count each of them as its likeliest class.",
        ),
    ]
    separation, distance = _separation(grader)
    skill = trial.confusion.skill(grader.classes)
    return Report(
        summary=_summary(grader, sample, trial, mistakes),
        warnings=warnings + _doubts(skill, mistakes),
        figures=[*figures, distance],
        tables=[
            _error_table(mistakes),
            trial.confusion.table(grader.classes),
            separation,
            *weight_tables(grader, sample),
        ],
        charts=[_score_chart(grader, trial), *weight_chart(grader)],
        skill=skill,
    )


def _mistakes(grader: Grader, held_out: Confusion, theory: Confusion) -> list[_Mistake]:
    if (good := grader.good) is None:
        return [
            _Mistake(
                f"missed:{label}",
                f"“{label}” missed",
                f"The share of “{label}” cards put in another class",
                theory.missed(code),
                held_out.missed(code),
            )
            for code, label in enumerate(grader.classes)
        ]
    label = grader.classes[good]
    return [
        _Mistake(
            "bad_passed",
            "Bad cards passed",
            f"The share of other cards predicted to be “{label}”",
            theory.let_into(good),
            held_out.let_into(good),
        ),
        _Mistake(
            "good_failed",
            "Good cards failed",
            f"The share of “{label}” cards put in another class",
            theory.missed(good),
            held_out.missed(good),
        ),
    ]


def _summary(grader: Grader, sample: Sample, trial: Trial, mistakes: list[_Mistake]) -> str:
    classes = ", ".join(
        f"{count:,} “{label}”" for label, count in zip(grader.classes, sample.counts, strict=True)
    )
    summary = (
        f"Fitted on {len(sample.codes):,} cards ({classes}). Tried on the latest {len(trial.codes):,} "
        f"without having seen them, it predicted {1 - trial.confusion.balanced_error.share:.0%} rightly, "
        "each class counting the same."
    )
    if grader.good is not None:
        passed, failed = (mistake.held_out for mistake in mistakes)
        if passed.cards and failed.cards:
            summary += (
                f" It passed {passed.share:.0%} of the bad cards and failed {failed.share:.0%} of the good."
            )
        if (flagged := trial.decided & (trial.scores < 0)).any():
            is_bad = trial.codes != grader.good
            summary += (
                f" It was sure enough to flag {flagged.sum():,} of those cards as not good: "
                f"{is_bad[flagged].mean():.0%} of them were bad, against {is_bad.mean():.0%} of all."
            )
    return summary


def _doubts(skill: Skill, mistakes: list[_Mistake]) -> list[str]:
    doubts = []
    if not skill.beats_guessing:
        doubts.append(
            "The held-out cards do not show that this model is better than guessing. "
            "It needs more cards, or other inputs."
        )
    if any(m.held_out.cards and m.held_out.interval[0] > m.in_theory.share + 0.01 for m in mistakes):
        doubts.append(
            "It erred more on later cards than theory predicts: the process has moved, the inputs are not "
            "normal, or there are too few cards for so many inputs. Go by the held-out figures."
        )
    return doubts


def _error_table(mistakes: list[_Mistake]) -> Table:
    rows: list[list[str | int | float | None]] = []
    for mistake in mistakes:
        held_out = mistake.held_out.figure(mistake.key, mistake.name, "")
        interval = "{:.1f} to {:.1f}".format(*held_out.interval) if held_out.interval else None
        in_theory = round(100 * float(mistake.in_theory.share), 2)
        rows.append([mistake.name, in_theory, held_out.value, interval, int(mistake.held_out.cards)])
    return Table(
        title="Error probabilities",
        columns=["Mistake", "In theory (%)", "On later cards (%)", "95% interval (%)", "Later cards"],
        rows=rows,
        help="Theory takes each class to be exactly the normal distribution that was fitted, which flatters.",
    )


def _separation(grader: Grader) -> tuple[Table, Figure]:
    rule, favoured = grader.rule, grader.favoured
    pairs = [pair[::-1] if pair[1] == favoured else pair for pair in combinations(range(len(rule.means)), 2)]
    distances = [significant(rule.distance(*pair)) for pair in pairs]
    meaning = "How many standard deviations lie between the means of two classes, all inputs taken together."
    measure = "weighted sum" if rule.linear else "log-likelihood ratio"
    table = Table(
        title="Threshold and distance",
        columns=["Class", "Against", "Threshold", "Mahalanobis distance"],
        rows=[
            [
                grader.classes[first],
                grader.classes[second],
                significant(
                    rule.threshold(first, second)
                    if rule.linear
                    else rule.offsets[second] - rule.offsets[first],
                    10,
                ),
                distance,
            ]
            for (first, second), distance in zip(pairs, distances, strict=True)
        ],
        help=f"A card goes to the first class when its {measure} is above the threshold. "
        f"Its score is the amount by which it is above. Distance: {meaning.lower()}",
    )
    closest = " This is for the closest two." if len(pairs) > 1 else ""
    return table, Figure(
        key="mahalanobis_distance",
        name="Mahalanobis distance",
        value=min(distances),
        help=f"{meaning}{closest} At 4.7, theory gives 1% of errors. It is not a held-out figure.",
    )


def _score_chart(grader: Grader, trial: Trial) -> Chart:
    low, high = np.quantile(trial.scores, [0.01, 0.99], method="nearest")
    width = (max(high, 0) - min(low, 0)) / _BINS or 1
    # 0 is an edge, so that no bin has cards from both sides of the threshold.
    edges = np.arange(np.floor(min(low, 0) / width), np.floor(max(high, 0) / width) + 2) * width
    middles = [significant(middle) for middle in edges[:-1] + width / 2]
    traces = []
    # The first trace is drawn in green.
    for code, label in sorted(enumerate(grader.classes), key=lambda each: each[0] != grader.good):
        scores = np.clip(trial.scores[trial.codes == code], edges[0], edges[-1])
        if len(scores):
            shares = 100 * np.histogram(scores, edges)[0] / len(scores)
            traces.append(Trace(name=label, x=middles, y=shares.round(2).tolist()))
    if grader.favoured is None:
        meaning = (
            "The score is the lead of a card's likeliest class over the next: near 0, they are confused."
        )
    else:
        meaning = (
            f"Above 0 the prediction is “{grader.classes[grader.favoured]}”. The less overlap, the better."
        )
        highest = max(share or 0 for trace in traces for share in trace.y)
        traces.append(Trace(name="Threshold", x=[0.0, 0.0], y=[0, highest]))
    return Chart(
        title="Scores of the held-out cards",
        x_label="Score",
        y_label="Cards of the class (%)",
        traces=traces,
        help=f"{meaning} The most extreme scores are counted at the ends.",
    )
