from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone

from apps.products.models import Product
from frame.model_versions.models import FitRun
from frame.model_versions.services.fitting import request_fit


@pytest.fixture
def work(people, subject):
    return request_fit(people.analyst, subject, plugin="scripted")


def let_lease_run_out():
    FitRun.objects.update(due_at=timezone.now() - timedelta(seconds=1))


def vanish(row):
    raise SystemExit


def test_work_under_a_lease_is_not_started_again(work):
    committed = []

    def compute(row):
        FitRun.perform(work.pk, lambda row: "second", lambda row, result: committed.append(result))
        return "first"

    FitRun.perform(work.pk, compute, lambda row, result: committed.append(result))
    assert committed == ["first"]


def test_a_worker_that_lost_its_lease_neither_commits_nor_fails_the_work(work):
    committed = []

    def overtaken(row):
        let_lease_run_out()
        with pytest.raises(SystemExit):
            FitRun.perform(work.pk, vanish, None)
        assert not row.renew()
        row.fail("Too late.")

    FitRun.perform(work.pk, overtaken, lambda row, result: committed.append(row))
    work.refresh_from_db()
    assert (committed, work.status, work.attempts) == ([], "running", 2)


def test_work_that_keeps_killing_its_worker_fails_after_three_attempts(work):
    for _ in range(3):
        with pytest.raises(SystemExit):
            FitRun.perform(work.pk, vanish, None)
        let_lease_run_out()
    FitRun.perform(work.pk, vanish, None)
    work.refresh_from_db()
    assert (work.status, work.due_at) == ("failed", None)
    assert "stopped 3 times" in work.error


def test_a_failing_commit_leaves_none_of_its_writes(work):
    def commit(row, result):
        Product.objects.create(code="P2", name="Half done")
        raise ValueError("no")

    FitRun.perform(work.pk, lambda row: None, commit)
    work.refresh_from_db()
    assert work.status == "failed"
    assert not Product.objects.filter(code="P2").exists()


def test_trouble_with_the_database_leaves_the_work_to_be_tried_again(work):
    def deadlock(row):
        raise OperationalError("deadlock detected")

    with pytest.raises(OperationalError):
        FitRun.perform(work.pk, deadlock, None)
    let_lease_run_out()
    FitRun.perform(work.pk, lambda row: None, lambda row, result: None)
    work.refresh_from_db()
    assert work.status == "done"
