"""A study's checklist against a small tree, and how often noise passes: `python -m benchmarks.checklist`."""

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from analytics.contract import LabelledCards, Plugin, Report
from analytics.discriminant.plugin import ChecklistClassifier, FisherClassifier
from analytics.discriminant.sample import Sample
from analytics.divergence.plugin import DivergenceSelection
from benchmarks.tables import print_heading, print_row
from harness.labelled_sets import SETS
from harness.reference_data import skip_without_them

NOISE_RUNS = 200


def report_of(plugin: type[Plugin], values: np.ndarray, labels: np.ndarray) -> Report:
    cards = LabelledCards([f"input {n}" for n in range(values.shape[1])], values, labels.tolist(), "good")
    return plugin.fit(cards, plugin.parameters_model(), 0, lambda share: None).report


def compare(name: str, values: np.ndarray, labels: np.ndarray) -> None:
    figures = {figure.key: figure for figure in report_of(DivergenceSelection, values, labels).figures}
    error = figures["checklist_error"]
    assert error.interval
    tree = DecisionTreeClassifier(max_depth=3, class_weight="balanced", random_state=0)
    answers = cross_val_predict(tree, values, labels, cv=PredefinedSplit(Sample.of(values, labels).folds()))
    print_row(
        name,
        f"{figures['inputs_chosen'].value:.0f}",
        "{:.1f} ({:.1f} to {:.1f})".format(error.value, *error.interval),
        f"{figures['held_out_error'].value:.1f}",
        f"{100 - 100 * balanced_accuracy_score(labels, answers):.1f}",
    )


def approved_on_noise(plugin: type[Plugin], use: str = "") -> str:
    labels = np.array(["good", "good", "good", "bad"] * 25)
    noises = (np.random.default_rng(seed).normal(size=(100, 20)) for seed in range(NOISE_RUNS))
    reports = (report_of(plugin, noise, labels) for noise in noises)
    skills = [report.skill_with.get(use, report.skill) for report in reports]
    return f"{100 * np.mean([bool(skill and skill.beats_guessing) for skill in skills]):.1f}"


def main() -> None:
    skip_without_them()
    print_heading(
        "Held-out balanced error, %", "Data", "Checks", "Checklist", "Quadratic boundary", "Tree of depth 3"
    )
    for name in ("Red wine", "SECOM", "Tablets"):
        compare(name, *SETS[name]())
    print_heading("Passes for better than guessing, on pure noise", "Plugin", "% of runs")
    for plugin in (FisherClassifier, ChecklistClassifier, DivergenceSelection):
        print_row(plugin.title, approved_on_noise(plugin))
    print_row("A study's checklist", approved_on_noise(DivergenceSelection, ChecklistClassifier.key))


if __name__ == "__main__":
    main()
