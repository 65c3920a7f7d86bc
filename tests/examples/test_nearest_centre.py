import sys
from importlib.metadata import distributions

import numpy as np
import pytest

from analytics.conformance import check_plugin
from analytics.contract import LabelledCards
from tests.example_packages import install_example


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    install_example(site)
    [package] = distributions(path=[str(site)])
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        yield package.entry_points.select(group="qms.plugins")["nearest_centre"].load()
    del sys.modules["qms_nearest_centre"]


@pytest.mark.parametrize("centre", ["median", "mean"])
def test_the_installed_example_keeps_the_contract(plugin, centre):
    check_plugin(plugin, parameters=plugin.parameters_model(centre=centre))


def test_a_card_goes_to_the_nearest_class_and_midway_is_undecided(plugin):
    cards = LabelledCards(["assay"], np.array([[90.0], [100.0]] * 8), ["bad", "good"] * 8, "good")
    parameters = plugin.parameters_model()
    model = plugin(parameters, plugin.fit(cards, parameters, 0, lambda share: None).state)
    assert [grade.label for grade in model.grade(np.array([[91], [95], [99]]))] == ["bad", None, "good"]
