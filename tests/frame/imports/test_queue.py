import pytest

from frame.imports import tasks
from harness.fixtures.threads import at_once


@pytest.mark.django_db(transaction=True)
def test_a_second_import_does_not_take_the_process_that_is_kept_for_fits(monkeypatch):
    started = []

    def run_pending(pk):
        started.append(pk)
        if pk == 1:
            at_once(lambda: tasks.run_import(2))

    monkeypatch.setattr(tasks, "run_pending", run_pending)
    tasks.run_import(1)
    tasks.run_import(3)
    assert started == [1, 3]
