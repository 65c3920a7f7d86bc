"""What the sentence encoder adds as the history grows, how often a critical case is missed, and the remedies."""

import re
from typing import Any

import numpy as np

from analytics import IterativeKNN
from analytics.knn.evaluation import Outcome
from benchmarks.tables import print_heading, print_row
from harness.advisor_cases import ENCODER, Case, read_maintenance, read_recalls
from harness.reference_data import FOLDER, skip_without_them

TARGETS = {"drug": "defect_category", "device": "root_cause_family"}
SIZES = (30, 100, 300)
GRADES = ["Class I", "Class II", "Class III"]


def judge(train: list[Case], test: list[Case], target: str, **options: Any) -> Outcome:
    knn = IterativeKNN(["description"], targets=[target], **options).fit(train)
    return Outcome.of([each[target] for each in knn.suggest(test)], test, target)


def learning_curve(train: list[Case], test: list[Case], target: str, **options: Any) -> list[str]:
    """Each size is the mean over the last three stretches of that many training cases."""
    shares = []
    for size in SIZES:
        ends = [len(train) - stretch * size for stretch in range(3)]
        shares.append(
            np.mean([judge(train[end - size : end], test, target, **options).right.mean() for end in ends])
        )
    whole = judge(train, test, target, **options)
    return [f"{100 * share:.1f}" for share in (*shares, whole.right.mean(), whole.among_three.mean())]


def print_curves() -> None:
    print_heading("First answer right, %", "", "No cases", *map(str, SIZES), "All", "Top three, all")
    for name, target in TARGETS.items():
        train, test = (read_recalls(FOLDER, f"{name}-{part}") for part in ("train", "test"))
        options = {"encoder": ENCODER, "labels": {target: sorted({case[target] for case in train})}}
        print_row(f"{name}, spelling", "", *learning_curve(train, test, target))
        unaided = judge([], test, target, **options).right.mean()
        print_row(f"{name}, meaning", f"{100 * unaided:.1f}", *learning_curve(train, test, target, **options))


def print_risk() -> None:
    train, test = (read_recalls(FOLDER, f"drug-{part}") for part in ("train", "test"))
    columns = ["Class I found", "Class I led with class III", "Class III found", "Macro-F1"]
    print_heading("Drug risk, %", "", *columns)
    rule = {"severity": {"risk_class": GRADES}}
    rows = {
        "Spelling": {},
        "Spelling, with the rule": rule,
        "Meaning, with the rule": rule | {"encoder": ENCODER},
    }
    for title, options in rows.items():
        outcome = judge(train, test, "risk_class", **options)
        serious = [
            first for first, truth in zip(outcome.first, outcome.truth, strict=True) if GRADES[0] in truth
        ]
        found = [f"{100 * outcome.found(grade).mean():.1f}" for grade in GRADES]
        lowest = f"{serious.count(GRADES[-1])} of {len(serious)}"
        print_row(title, found[0], lowest, found[-1], f"{100 * outcome.macro_f1():.1f}")


def word_f1(one: str, other: str) -> float:
    ours, theirs = (set(re.findall(r"[a-z]{2,}", text.lower())) for text in (one, other))
    return 2 * len(ours & theirs) / max(len(ours) + len(theirs), 1)


def print_remedies() -> None:
    train, test = (read_maintenance(FOLDER, part) for part in ("train", "test"))
    print_heading("Remedies: word F1", "", "The nearest case's", "The first", "Ratio", "The best of three")
    for title, encoder in (("Spelling", None), ("Meaning", ENCODER)):
        knn = IterativeKNN(["problem"], remedy="action", encoder=encoder).fit(train)
        scores = []
        for case, answers in zip(test, knn.suggest(test), strict=True):
            remedies = answers["action"]
            offered = [word_f1(text, case["action"]) for text, _ in remedies.ranked]
            nearest = remedies.neighbours[0].labels[0] if remedies.neighbours else ""
            scores.append([word_f1(nearest, case["action"]), offered[0], max(offered)])
        nearest_f1, first, best = np.mean(scores, axis=0)
        print_row(title, f"{nearest_f1:.3f}", f"{first:.3f}", f"{first / nearest_f1:.2f}", f"{best:.3f}")


def main() -> None:
    skip_without_them()
    print_curves()
    print_risk()
    print_remedies()


if __name__ == "__main__":
    main()
