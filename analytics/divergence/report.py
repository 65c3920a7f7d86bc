"""The answer to "which few measurements tell good from bad?"."""

import numpy as np

from analytics.contract import Chart, Figure, LabelledCards, Report, Skill, Table, Trace, UnusableData
from analytics.discriminant.checklist_training import checks_table, error_figure, learn_and_try
from analytics.discriminant.plugin import ChecklistClassifier
from analytics.discriminant.sample import Sample
from analytics.divergence.boundary import boundary_chart
from analytics.divergence.normality import MIN_VALUES, normality
from analytics.divergence.search import saturated
from analytics.divergence.selection import Selection
from analytics.wording import listed, significant

_SIGNIFICANCE = 0.01
_DIVERGENCE = (
    "Divergence measures how differently two classes are distributed, in mean and in spread; 0 is alike."
)
_HELD_OUT = "cards that took no part in choosing the inputs or in fitting the boundary"


def write_report(
    cards: LabelledCards, sample: Sample, selection: Selection, size: int, *, size_was_set: bool
) -> Report:
    tries = 1 if size_was_set else len(selection.confusions)
    features, checklist = cards.features, _checklist(cards, sample, selection, size, tries)
    chosen, confusion = selection.path.features[:size], selection.confusions[size - 1]
    p_values, skill = normality(sample), confusion.skill(sample.classes.tolist())
    skill.tries = tries
    closest = " It is given for the two closest classes." if len(sample.classes) > 2 else ""
    order = np.argsort(-saturated(selection.path.own_divergences), kind="stable")
    ranked = [feature for feature in order if sample.gain[feature] > 0]
    return Report(
        summary=_summary([features[feature] for feature in chosen], selection, size_was_set),
        warnings=_doubts(features, selection, chosen, p_values, skill)
        + checklist.warnings
        + sample.warnings(features),
        figures=[
            confusion.accuracy_figure(_HELD_OUT),
            confusion.balanced_error.figure(
                "held_out_error", "Held-out error", f"The mean of the classes' error rates, on {_HELD_OUT}."
            ),
            Figure(
                key="divergence",
                name="Divergence",
                value=significant(selection.path.divergences[size - 1]),
                help=f"{_DIVERGENCE}{closest} Measured on all the cards, not held out.",
            ),
            Figure(key="inputs_chosen", name="Inputs chosen", value=size),
            *checklist.figures,
        ],
        tables=[
            *checklist.tables,
            _sets(features, selection, size, closest),
            _ranking(features, selection, ranked, chosen),
            confusion.table(sample.classes.tolist()),
            _normality_table(features, sample, ranked, p_values),
        ],
        charts=[
            _against_size("Divergence", selection.path.divergences, "Threshold", selection.threshold, size),
            _against_size("Held-out error (%)", 100 * selection.errors, "Gate", 100 * selection.gate, size),
            boundary_chart(features, sample, chosen),
        ],
        skill=skill,
        skill_with=checklist.skill_with,
    )


def _checklist(cards: LabelledCards, sample: Sample, selection: Selection, size: int, tries: int) -> Report:
    """Make a checklist of the chosen inputs. Each fold tries one whose inputs, too, were chosen without it."""
    try:
        checklist, confusion = learn_and_try(
            cards, sample, selection.path.features[:size], lambda fold: selection.chosen_without[fold][:size]
        )
    except UnusableData:
        return Report(summary="")
    judged_on = "cards that took no part in choosing its checks, limits or points"
    skill, error, warnings = confusion.skill(checklist.classes), confusion.balanced_error, []
    skill.tries = tries
    if not skill.beats_guessing:
        warnings.append("The checklist has not shown that it beats guessing, so it cannot be approved.")
    elif error.interval[0] > selection.errors[size - 1]:
        warnings.append(
            f"The checklist errs on {error.share:.0%}, clearly more than a curved boundary on the same inputs. "
            "The quadratic discriminant would predict better."
        )
    return Report(
        summary="",
        warnings=warnings,
        figures=[error_figure(confusion, judged_on)],
        tables=[checks_table(checklist)],
        skill_with={ChecklistClassifier.key: skill},
    )


def _summary(names: list[str], selection: Selection, size_was_set: bool) -> str:
    last = len(names) - 1
    gate, threshold = (
        f"the error gate of {100 * selection.gate:g}%",
        f"the threshold of {selection.threshold:g}",
    )
    passed, reached = selection.passes_gate[last], selection.reaches_threshold[last]
    divergence = selection.path.divergences[last]
    if size_was_set:
        opening = "The best set found of the size asked for is"
    elif passed:
        opening = "The classes are told apart by"
    else:
        opening = f"No set reached {gate}. The best one found is"
    return (
        f"{opening}: {', '.join(names)}. Its held-out error is {selection.errors[last]:.1%}, "
        f"{'within' if passed else 'above'} {gate}. Its divergence is {divergence:,.1f}, "
        f"which {'reaches' if reached else 'does not reach'} {threshold}."
    )


def _doubts(
    features: list[str], selection: Selection, chosen: list[int], p_values: np.ndarray, skill: Skill
) -> list[str]:
    doubts = []
    confusion = selection.confusions[len(chosen) - 1]
    worst = confusion.balanced_error.interval[1]
    if not selection.passes_gate[len(chosen) - 1]:
        doubts.append("The error gate was not met: use these inputs as a lead, not in place of a test.")
    elif worst > selection.gate:
        doubts.append(f"Too few cards to be sure of the gate: the true error may be up to {worst:.1%}.")
    if not skill.beats_guessing:
        doubts.append("The held-out cards do not show that these inputs are better than guessing.")
    if odd := [features[feature] for feature in chosen if (p_values[:, feature] < _SIGNIFICANCE).any()]:
        doubts.append(
            f"Not normally distributed in every class: {listed(odd)}. Divergence assumes normality, so it "
            "is only a guide here. The held-out error does not assume it."
        )
    return doubts


def _sets(features: list[str], selection: Selection, size: int, closest: str) -> Table:
    errors, reached, passed = selection.errors, selection.reaches_threshold, selection.passes_gate
    return Table(
        title="Sets tried",
        columns=["Inputs", "Input added", "Divergence", "Threshold", "Held-out error (%)", "Gate", "Outcome"],
        rows=[
            [
                step + 1,
                features[feature],
                significant(selection.path.divergences[step]),
                "reached" if reached[step] else "not reached",
                round(100 * float(errors[step]), 2),
                "met" if passed[step] else "not met",
                "chosen" if step + 1 == size else None,
            ]
            for step, feature in enumerate(selection.path.features)
        ],
        help=f"Each set is the one above, plus the input that adds most to it. {_DIVERGENCE}{closest} "
        "The error is that of choosing so many inputs afresh on four fifths of the cards, and predicting the "
        "other fifth, for each fifth in turn.",
    )


def _ranking(features: list[str], selection: Selection, ranked: list[int], chosen: list[int]) -> Table:
    own = saturated(selection.path.own_divergences)
    many = " It is averaged over the pairs of classes, so that one easy pair cannot swamp the rest."
    return Table(
        title="Each input alone",
        columns=["Rank", "Input", "Divergence", "Chosen"],
        rows=[
            [rank, features[feature], significant(max(own[feature], 0)), "yes" if feature in chosen else None]
            for rank, feature in enumerate(ranked, 1)
        ],
        help="An input with a high divergence is passed over when it repeats a chosen one, or owes it to "
        f"a few outliers.{many if len(selection.path.own_divergences) > 1 else ''}",
    )


def _normality_table(features: list[str], sample: Sample, ranked: list[int], p_values: np.ndarray) -> Table:
    return Table(
        title="Normality within each class",
        columns=["Input", *(f"“{label}”" for label in sample.classes)],
        rows=[[features[feature], *map(_finding, p_values[:, feature])] for feature in ranked],
        help=f"Pearson's χ² test, at {_SIGNIFICANCE:.0%}. It needs {MIN_VALUES} values. Yes/no checks and "
        "coarsely rounded results are never normal, and can still be chosen.",
    )


def _finding(p_value: float) -> str:
    if np.isnan(p_value):
        return "too few values"
    shown = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
    return f"{'not normal' if p_value < _SIGNIFICANCE else 'may be normal'} ({shown})"


def _against_size(name: str, values: np.ndarray, limit_name: str, limit: float, size: int) -> Chart:
    sizes = [float(step + 1) for step in range(len(values))]
    return Chart(
        title=f"{name} against the number of inputs",
        x_label="Number of inputs",
        y_label=name,
        traces=[
            Trace(name=name, x=sizes, y=[significant(value) for value in values]),
            Trace(name=limit_name, x=sizes, y=[limit] * len(sizes)),
            Trace(name="Chosen set", style="points", x=[sizes[size - 1]], y=[significant(values[size - 1])]),
        ],
    )
