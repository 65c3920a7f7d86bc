"""The advisor's accuracy on later recalls beside scikit-learn's, and what each of its parts adds."""

import random
from functools import partial
from typing import Any

import numpy as np

from analytics import IterativeKNN
from analytics.knn.evaluation import Outcome
from benchmarks.advisor_peers import default_knn, tuned_svc
from benchmarks.processor import on_all_cores
from benchmarks.tables import print_heading, print_row
from harness.advisor_cases import Case, generate_cases, read_recalls
from harness.reference_data import FOLDER, skip_without_them

CATEGORY, RISK, CAUSE = "defect_category", "risk_class", "root_cause_family"
TARGETS = {"drug": [CATEGORY, RISK], "device": [CAUSE]}
CATEGORICAL = {"drug": ["firm", "country"], "device": ["firm", "specialty", "product_code"]}
COLUMNS = [
    "Drug category: first / top three",
    "Device cause: first / top three",
    "Drug risk: macro-F1",
    "Drug category: confident half",
]
Recalls = dict[str, tuple[list[Case], list[Case]]]


def advise(recalls: Recalls, confirm: bool = False, **changes: Any) -> dict[str, Outcome]:
    outcomes = {}
    for name, (train, test) in recalls.items():
        fields: dict[str, Any] = {
            "text": ["description", "product"],
            "categorical": CATEGORICAL[name],
            "numeric": ["quantity"],
        }
        knn = IterativeKNN(targets=TARGETS[name], **(fields | changes)).fit(train)
        suggestions = knn.suggest(test, test if confirm else None)
        for target in TARGETS[name]:
            outcomes[target] = Outcome.of([each[target] for each in suggestions], test, target)
    return outcomes


def ask_peer(recalls: Recalls, *fields: str) -> dict[str, Outcome]:
    """Ask the tuned LinearSVC about these fields or, without any, the default kNN."""
    return {
        target: tuned_svc(*recalls[name], target, list(fields), balanced=target == RISK)
        if fields
        else default_knn(*recalls[name], target)
        for name, targets in TARGETS.items()
        for target in targets
    }


def print_accuracy(title: str, results: dict[str, dict[str, Outcome]]) -> None:
    print_heading(title, "", *COLUMNS)
    for name, outcomes in results.items():
        ranks = [
            f"{100 * each.right.mean():.1f} / {100 * each.among_three.mean():.1f}" if each else ""
            for each in map(outcomes.get, (CATEGORY, CAUSE))
        ]
        others = outcomes[RISK].macro_f1(), outcomes[CATEGORY].confident_half()
        print_row(name, *ranks, *(f"{100 * share:.1f}" for share in others))


def mislabelled(share: float, seed: int) -> list[float]:
    """Return the accuracy of the bare vote and of the whole advisor, each without and with case weights,
    then the mean weights of the sound and of the mislabelled cases."""
    train, test = generate_cases(600, seed, telling_words=3), generate_cases(300, seed + 100, telling_words=3)
    chance = random.Random(seed)
    wrong = np.array([chance.random() < share for _ in train])
    categories = sorted({case["category"] for case in train})
    for row in np.flatnonzero(wrong):
        train[row]["category"] = chance.choice(
            [each for each in categories if each != train[row]["category"]]
        )
    votes, wholes = [], []
    for case_weights in (False, True):
        knn = IterativeKNN(["description"], targets=["category"], case_weights=case_weights, max_k=5).fit(
            train
        )
        suggestions = [each["category"] for each in knn.suggest(test)]
        wholes.append(Outcome.of(suggestions, test, "category").right.mean())
        tallies = [
            {
                label: sum(n.similarity * n.weight for n in each.neighbours if label in n.labels)
                for label in categories
            }
            for each in suggestions
        ]
        votes.append(
            np.mean([max(t, key=t.__getitem__) == c["category"] for t, c in zip(tallies, test, strict=True)])
        )
    weights = knn.weights_["category"]
    return [*votes, *wholes, weights[~wrong].mean(), weights[wrong].mean()]


def main() -> None:
    skip_without_them()
    recalls = {
        name: (read_recalls(FOLDER, f"{name}-train"), read_recalls(FOLDER, f"{name}-test"))
        for name in TARGETS
    }
    both, drug = partial(advise, recalls), partial(advise, {"drug": recalls["drug"]})
    peers = {
        "Default TF-IDF kNN, description": partial(ask_peer, recalls),
        "Tuned LinearSVC, description": partial(ask_peer, recalls, "description"),
        "Tuned LinearSVC, description and product": partial(ask_peer, recalls, "description", "product"),
    }
    ours = {
        "Advisor, description": partial(both, text=["description"], categorical=[], numeric=[]),
        "Advisor, description and product": partial(both, categorical=[], numeric=[]),
        "Advisor, all fields": both,
    }
    parts = {
        "Class scores": partial(both, class_scores=False),
        "Field weights": partial(both, field_weights=False),
        "Case weights": partial(both, case_weights=False),
        "The choice of k (k = 1)": partial(both, max_k=1),
        "Chaining": partial(drug, max_added_features=0),
        "Balancing": partial(drug, balance=False),
        "Nothing, and the category is confirmed": partial(drug, confirm=True),
    }
    calls = peers | ours | parts
    found = dict(zip(calls, on_all_cores(calls.values()), strict=True))
    whole = found["Advisor, all fields"]
    print_accuracy("Right, %", {name: found[name] for name in peers | ours})

    order = (CATEGORY, CAUSE, RISK)
    print_heading("Calibration error, points", "", "Drug category", "Device cause", "Drug risk")
    for name in ours:
        print_row(name, *(f"{100 * found[name][t].calibration_error():.1f}" for t in order))
    print_row(
        "Chance alone, for all fields", *(f"{100 * whole[t].chance_calibration_error():.1f}" for t in order)
    )
    print_accuracy("Left out", {"Nothing": whole} | {name: found[name] for name in parts})

    columns = ["Vote of 5: plain / weighted", "Advisor: plain / weighted", "Mean weight: sound / mislabelled"]
    print_heading("With mistakes in the history", "Mislabelled", *columns)
    for share in (0.1, 0.2, 0.4):
        means = np.mean(on_all_cores(partial(mislabelled, share, seed) for seed in range(5)), axis=0)
        *accuracies, weights = means.reshape(3, 2)
        cells = (f"{100 * plain:.1f} / {100 * weighted:.1f}" for plain, weighted in accuracies)
        print_row(f"{share:.0%}", *cells, "{:.2f} / {:.2f}".format(*weights))


if __name__ == "__main__":
    main()
