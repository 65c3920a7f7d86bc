"""The advisor's accuracy on later recalls beside scikit-learn's, and what each of its parts adds."""

import random
from dataclasses import replace
from typing import Any

import numpy as np

from analytics import IterativeKNN
from analytics.knn.evaluation import Outcome
from benchmarks.advisor_cases import Case, generate_cases, read_recalls
from benchmarks.advisor_peers import default_knn, tuned_svc
from benchmarks.reference_data import FOLDER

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


def print_table(title: str, columns: list[str], rows: dict[str, list[str]]) -> None:
    print(f"| {title} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")
    print(flush=True)


def print_accuracy(title: str, results: dict[str, dict[str, Outcome]]) -> None:
    def cells(outcomes: dict[str, Outcome]) -> list[str]:
        ranks = [
            f"{100 * outcomes[name].right.mean():.1f} / {100 * outcomes[name].among_three.mean():.1f}"
            if name in outcomes
            else ""
            for name in (CATEGORY, CAUSE)
        ]
        return [
            *ranks,
            f"{100 * outcomes[RISK].macro_f1():.1f}",
            f"{100 * outcomes[CATEGORY].confident_half():.1f}",
        ]

    print_table(title, COLUMNS, {name: cells(outcomes) for name, outcomes in results.items()})


def chance_calibration_error(outcome: Outcome) -> float:
    """Return the mean error that so few cases would show if every stated confidence were exactly true."""
    draws = np.random.default_rng(0).random((200, len(outcome.right))) < outcome.confidence
    return float(np.mean([replace(outcome, right=right).calibration_error() for right in draws]))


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
    recalls = {
        name: (read_recalls(FOLDER, f"{name}-train"), read_recalls(FOLDER, f"{name}-test"))
        for name in TARGETS
    }
    tasks = [(target, *recalls[name]) for name, targets in TARGETS.items() for target in targets]
    peers = {"Default TF-IDF kNN, description": {t: default_knn(train, test, t) for t, train, test in tasks}}
    for fields in (["description"], ["description", "product"]):
        peers[f"Tuned LinearSVC, {' and '.join(fields)}"] = {
            t: tuned_svc(train, test, t, fields, balanced=t == RISK) for t, train, test in tasks
        }
    whole = advise(recalls)
    ours = {
        "Advisor, description": advise(recalls, text=["description"], categorical=[], numeric=[]),
        "Advisor, description and product": advise(recalls, categorical=[], numeric=[]),
        "Advisor, all fields": whole,
    }
    print_accuracy("Right, %", peers | ours)
    order = (CATEGORY, CAUSE, RISK)
    errors = {name: [each[t].calibration_error() for t in order] for name, each in ours.items()}
    errors["Chance alone, for all fields"] = [chance_calibration_error(whole[t]) for t in order]
    print_table(
        "Calibration error, points",
        ["Drug category", "Device cause", "Drug risk"],
        {name: [f"{100 * error:.1f}" for error in each] for name, each in errors.items()},
    )

    drug = {"drug": recalls["drug"]}
    parts = {
        "Nothing": whole,
        "Class scores": advise(recalls, class_scores=False),
        "Field weights": advise(recalls, field_weights=False),
        "Case weights": advise(recalls, case_weights=False),
        "The choice of k (k = 1)": advise(recalls, max_k=1),
        "Chaining": advise(drug, max_added_features=0),
        "Balancing": advise(drug, balance=False),
        "Nothing, and the category is confirmed": advise(drug, confirm=True),
    }
    print_accuracy("Left out", parts)

    rows = {}
    for share in (0.1, 0.2, 0.4):
        means = np.mean([mislabelled(share, seed) for seed in range(5)], axis=0)
        pairs = means.reshape(3, 2)
        rows[f"{share:.0%}"] = [
            *(f"{100 * a:.1f} / {100 * b:.1f}" for a, b in pairs[:2]),
            "{:.2f} / {:.2f}".format(*pairs[2]),
        ]
    columns = ["Vote of 5: plain / weighted", "Advisor: plain / weighted", "Mean weight: sound / mislabelled"]
    print_table("Mislabelled", columns, rows)


if __name__ == "__main__":
    main()
