import pytest

from harness.graded_works import Works


@pytest.fixture
def workers(django_capture_on_commit_callbacks):
    """Run what a block enqueues, as its commit would."""
    return lambda: django_capture_on_commit_callbacks(execute=True)


@pytest.fixture
def works(people, plant, lab, workers):
    return Works(people, plant, lab, workers)


@pytest.fixture
def setup(works):
    works.past()
    return works.setup()


@pytest.fixture
def version(works, setup):
    return works.approve(setup)
