from importlib.metadata import entry_points

import pytest

from analytics.conformance import check_plugin

INSTALLED = entry_points(group="qms.plugins")


def test_plugins_of_all_four_kinds_are_installed():
    assert {entry.load().kind for entry in INSTALLED} == {"classifier", "selector", "monitor", "advisor"}


@pytest.mark.parametrize("key", sorted(INSTALLED.names))
def test_every_installed_plugin_keeps_the_contract(key):
    plugin = INSTALLED[key].load()
    assert plugin.key == key
    check_plugin(plugin)
