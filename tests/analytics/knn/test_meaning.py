import csv

import pytest

from analytics import IterativeKNN
from analytics.contract import CaseHistory, Encoder, State, UnusableData
from analytics.knn.plugin import IterativeKNNAdvisor

TITLES = {
    "Foreign matter": [
        "Metal fragment found in granulate",
        "Steel shavings in the blend",
        "Hair in a bottle",
    ],
    "Wrong weight": ["Light tablets", "Heavy tablets at start-up", "Capsules underfilled"],
    "Documentation": ["Logbook unsigned", "Batch record page lost", "Wrong date written on a form"],
    "Temperature excursion": ["Cold room too warm", "Freezer door left open", "Lorry's cooling failed"],
}
CASES = [{"id": text, "text": text, "category": label} for label, texts in TITLES.items() for text in texts]
WIRE = {"text": "Piece of wire embedded in a tablet"}


def advisor(**options):
    return IterativeKNN(["text"], targets=["category"], **options)


@pytest.mark.parametrize(
    ("text", "like"),
    [("Bits of iron and copper", "Foreign matter"), ("A refrigerator overheated", "Temperature excursion")],
)
def test_meaning_finds_the_like_that_spelling_misses(encoder, text, like):
    spelt, meant = (
        advisor(encoder=each).fit(CASES).suggest([{"text": text}])[0]["category"]
        for each in (None, encoder.name)
    )
    assert (meant.ranked[0][0], meant.neighbours[0].labels) == (like, [like])
    assert not spelt.neighbours


@pytest.mark.parametrize("count", [0, 2, 9])
def test_the_labels_names_answer_before_any_case_has_used_them(encoder, count):
    knn = advisor(encoder=encoder, labels={"category": list(TITLES)}).fit(CASES[:count])
    suggestion = knn.suggest([{"text": "The warehouse reached 31 °C in the summer heat"}])[0]["category"]
    assert suggestion.ranked[0][0] == "Temperature excursion"
    assert {label for label, _ in suggestion.ranked} == set(TITLES)
    assert count > 2 or not suggestion.decided


def test_without_an_encoder_the_names_are_matched_by_spelling():
    knn = advisor(labels={"category": list(TITLES)}).fit([])
    assert (
        knn.suggest([{"text": "Temperatures too high"}])[0]["category"].ranked[0][0]
        == "Temperature excursion"
    )


def test_cases_overrule_a_misleading_name(encoder):
    cases = [{"text": f"Temperature too high in store {n}", "category": "Utilities"} for n in range(5)]
    knn = advisor(encoder=encoder, labels={"category": list(TITLES)}).fit(CASES[:9] + cases)
    assert knn.suggest([{"text": "Store temperature too high"}])[0]["category"].recommended == ["Utilities"]


def test_a_report_unlike_any_other_is_undecided(encoder):
    knn = advisor(encoder=encoder, min_confidence=0).fit(CASES)
    for case in ({"text": "Who won the football?"}, {}):
        assert not knn.suggest([case])[0]["category"].decided


def test_a_refit_encodes_only_new_texts(encoder, monkeypatch):
    advisor(encoder=encoder.name).fit(CASES)
    encoded, run = [], Encoder.run
    monkeypatch.setattr(Encoder, "run", lambda self, text: encoded.append(text) or run(self, text))
    advisor(encoder=encoder.name).fit([*CASES, {"text": "Never seen before", "category": "Documentation"}])
    assert encoded == ["Never seen before"]


def test_a_state_holds_the_encoders_hash_and_acts_only_with_that_encoder(encoder):
    options = {"labels": {"category": list(TITLES)}, "encoder": encoder}
    parameters = IterativeKNNAdvisor.parameters_model()
    history = CaseHistory(CASES, ["text"], [], [], ["category"], **options)
    content = IterativeKNNAdvisor.fit(history, parameters, 0, lambda done: None).state.to_bytes()
    assert len(content) < len(encoder.archive) / 50
    model = IterativeKNNAdvisor(parameters, State.from_bytes(content))
    for model.encoder in (None, Encoder("another", encoder.archive + b"\0")):
        with pytest.raises(UnusableData, match=encoder.sha256):
            model.advise(WIRE, {})
    model.encoder = encoder
    assert [model.advise(WIRE, {}).targets] == advisor(**options).fit(CASES).suggest([WIRE])


def test_a_long_history_keeps_its_answers_in_fewer_directions(encoder, monkeypatch):
    monkeypatch.setattr("analytics.knn.meaning._LONG_HISTORY", 5)
    monkeypatch.setattr("analytics.knn.training.RECENT", 6)
    monkeypatch.setattr("analytics.knn.training._RECENT_BY_TARGET", 6)
    knn = advisor(encoder=encoder).fit(CASES)
    assert [each["category"].ranked[0][0] for each in knn.suggest(CASES)] == [c["category"] for c in CASES]


def test_thirty_drug_recalls_are_worth_much_more_with_meaning(encoder, reference_data):
    with (reference_data / "recalls/drug-train.csv").open(encoding="utf-8") as file:
        cases = [
            {"text": row["description"], "category": row["defect_category"]} for row in csv.DictReader(file)
        ]
    later, labels = cases[-300:], {"category": [case["category"] for case in cases]}

    def right(**options):
        suggestions = advisor(**options).fit(cases[-330:-300]).suggest(later)
        return sum(
            s["category"].ranked[0][0] == c["category"] for s, c in zip(suggestions, later, strict=True)
        )

    assert right(encoder=encoder, labels=labels) >= right() + 20
