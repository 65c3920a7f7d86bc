from dataclasses import replace

import numpy as np
import pytest

from analytics.conformance import BrokenContract, check_plugin
from analytics.conformance.advisors import example_history
from analytics.conformance.cards import example_cards
from analytics.contract import Skill
from analytics.contract.trials import tried_skill
from analytics.discriminant.plugin import FisherClassifier
from analytics.knn.plugin import IterativeKNNAdvisor


def test_the_lower_bound_is_wilsons():
    """Newcombe (1998), table I: 81 of 263 gives 0.2553 to 0.3662."""
    assert Skill(right=81 / 263, cases=263).lowest == pytest.approx(0.2553, abs=5e-5)


def test_always_naming_the_commonest_answer_is_guessing():
    truths = [["minor"]] * 900 + [["major"]] * 100
    lazy = Skill.of_answers([[(true, "minor") for true in truths]], 1000)
    assert (lazy.right, lazy.guessing, lazy.beats_guessing) == (0.9, pytest.approx(0.9), False)
    assert Skill.of_answers([[(true, true[0]) for true in truths]], 1000).beats_guessing


def test_the_hosts_trial_tells_a_classifier_or_an_advisor_that_learned_from_one_that_did_not():
    def beats_guessing(plugin, data):
        return tried_skill(plugin, data, plugin.parameters_model(), 0).beats_guessing

    chance = np.random.default_rng(0)
    cards, history = example_cards(None), example_history(None)
    assert beats_guessing(FisherClassifier, cards) and beats_guessing(IterativeKNNAdvisor, history)
    assert not beats_guessing(
        FisherClassifier, replace(cards, labels=chance.permutation(cards.labels).tolist())
    )
    others = chance.permutation(history.cases)
    mixed = [
        case | {key: other[key] for key in history.targets}
        for case, other in zip(history.cases, others, strict=True)
    ]
    assert not beats_guessing(IterativeKNNAdvisor, replace(history, cases=mixed))


def test_a_plugin_that_always_claims_skill_breaks_the_contract():
    class Boasts(FisherClassifier):
        @classmethod
        def fit(cls, *arguments):
            fit = super().fit(*arguments)
            fit.report.skill = Skill(right=1, cases=100, guessing=0.5)
            return fit

    with pytest.raises(BrokenContract, match="beat guessing on shuffled answers"):
        check_plugin(Boasts)
