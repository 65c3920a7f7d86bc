"""Real running systems, shared by all the tests that ask for them: leave them running and sound."""

import pytest

from tests.running_system import RunningSystem

SHARED_SYSTEMS = ("demo_system", "served_system")
LONG = (
    "faults/",
    "system/",
    "apps/demo/",
    "qms/test_backup",
    "qms/test_compose",
    "qms/test_serving",
    "apps/plugins/test_real_worker",
    "apps/capa/test_running_system.py::test_the_first_category",
)
"""The tests that generate the demo, stop and start whole systems, or take minutes. `make test-long` runs them."""


@pytest.fixture(scope="session")
def demo_system():
    """`qms demo`, with the example plant. It would not start if it heeded this DATABASE_URL."""
    with RunningSystem("demo", env={"DATABASE_URL": "postgresql://%2Fno-such-folder/qms"}) as system:
        yield system


@pytest.fixture(scope="session")
def served_system():
    """`qms serve`, which starts empty."""
    with RunningSystem("serve") as system:
        yield system


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """Keep each system's tests, and each module's, in one xdist process, so that their fixtures start once."""
    for item in items:
        if _is_long(item):
            item.add_marker(pytest.mark.long)
        if name := next((name for name in SHARED_SYSTEMS if name in item.fixturenames), None):
            item.add_marker(pytest.mark.xdist_group(name))
        elif not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.module.__name__))
    yield
    # Running systems take longest, so they go first and the short tests fill in. pytest-django put them last.
    items.sort(key=lambda item: not _is_long(item) and "running_system" not in item.nodeid)


def _is_long(item):
    return item.nodeid.removeprefix("tests/").startswith(LONG)
