"""The rules for classifiers and selectors, which both learn from labelled cards."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from analytics.conformance.subject import Kind, Subject, finite, require, same
from analytics.contract import Classifier, Grade, LabelledCards, Selector

_GRADED = 30


def example_cards(plugin: type) -> LabelledCards:
    """Every third card is bad: lower in assay and higher in water."""
    bad = np.arange(150) % 3 == 0
    values = np.random.default_rng(0).normal([100, 2, 60, 250], [1, 0.2, 5, 3], (len(bad), 4))
    values[bad, :2] += [-4, 0.6]
    labels = np.where(bad, "bad", "good").tolist()
    return LabelledCards(["assay", "water", "hardness", "weight"], values, labels, good="good")


def too_little_is_refused(subject: Subject) -> None:
    cards = subject.data
    subject.require_refusal(replace(cards, values=cards.values[:0], labels=[]), "no cards")
    subject.require_refusal(replace(cards, values=cards.values[:1], labels=cards.labels[:1]), "one card")
    only = cards.good or cards.labels[0]
    subject.require_refusal(replace(cards, labels=[only] * len(cards.labels)), "cards of one class")


def grades_are_sound(subject: Subject) -> None:
    _check_grades(subject.loaded(), subject.data, "its own cards")
    gapped = replace(subject.data, values=_with_gaps(subject.data.values))
    _check_grades(subject.loaded(), gapped, "cards with missing values")


def a_card_is_graded_alone(subject: Subject) -> None:
    model, values = subject.loaded(), subject.data.values[:_GRADED]
    alone = [model.grade(row[None])[0] for row in values]
    require(same(alone, model.grade(values), 1e-7), "A grade must not depend on the cards graded with it.")


def an_empty_card_is_undecided(subject: Subject) -> None:
    [grade] = subject.loaded().grade(np.full((1, len(subject.data.features)), np.nan))
    require(grade.label is None and finite(grade), "A card with no values must be undecided.")


def selection_is_sound(subject: Subject) -> None:
    _check_selection(subject.loaded(), subject.data, "its own cards")


def awkward_cards_are_fitted_or_refused(subject: Subject) -> None:
    check = _check_grades if issubclass(subject.plugin, Classifier) else _check_selection
    for what, cards in _awkward(subject.data):
        if fit := subject.fit_or_refusal(cards, what):
            require(finite(fit.report), f"Given {what}, its report holds NaN or infinity.")
            check(subject.loaded(fit), cards, what)


def _awkward(cards: LabelledCards) -> Iterator[tuple[str, LabelledCards]]:
    count, first = len(cards.labels), cards.values[:, 0]

    def plus(*columns: np.ndarray) -> LabelledCards:
        names = [f"extra {number}" for number in range(len(columns))]
        return replace(
            cards, features=[*cards.features, *names], values=np.column_stack([cards.values, *columns])
        )

    yield "missing values", replace(cards, values=_with_gaps(cards.values))
    yield "a constant and an empty feature", plus(np.full(count, 0.1), np.full(count, np.nan))
    yield "a repeated feature", plus(2 * first)
    yield "a yes/no feature that gives the class away", plus(np.array(cards.labels) == cards.labels[0])
    yield "a class of one card", replace(cards, labels=[*cards.labels[:-1], "rare"])
    yield "no good class", replace(cards, good=None)
    wide = plus(*np.random.default_rng(1).normal(size=(40, count)))
    yield "more features than cards", replace(wide, values=wide.values[:30], labels=wide.labels[:30])


def _with_gaps(values: np.ndarray) -> np.ndarray:
    return np.where(np.random.default_rng(2).random(values.shape) < 0.15, np.nan, values)


def _check_grades(model: Classifier, cards: LabelledCards, what: str) -> None:
    values = cards.values[:_GRADED]
    grades = model.grade(values)
    require(
        len(grades) == len(values) and all(isinstance(grade, Grade) for grade in grades),
        f"Given {what}, grade() must return one Grade for each row.",
    )
    for grade in grades:
        require(finite(grade), f"Given {what}, a grade holds NaN or infinity.")
        require(grade.label in {None, *cards.labels}, f"“{grade.label}” is not one of the classes.")
        require(0 <= grade.confidence <= 1, "A confidence must be from 0 to 1.")
        require(set(grade.contributions) <= set(cards.features), "Contributions must be named by feature.")


def _check_selection(model: Selector, cards: LabelledCards, what: str) -> None:
    chosen = model.selected()
    require(
        chosen and len(set(chosen)) == len(chosen) and set(chosen) <= set(cards.features),
        f"Given {what}, selected() must name one or more of the features, each once.",
    )


CLASSIFIERS = Kind(
    example_cards,
    lambda model, cards: model.grade(cards.values[:_GRADED]),
    [
        grades_are_sound,
        a_card_is_graded_alone,
        an_empty_card_is_undecided,
        too_little_is_refused,
        awkward_cards_are_fitted_or_refused,
    ],
)
SELECTORS = Kind(
    example_cards,
    lambda model, cards: model.selected(),
    [selection_is_sound, too_little_is_refused, awkward_cards_are_fitted_or_refused],
)
