import hashlib
import os
import threading
from dataclasses import replace
from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.db import connection, transaction
from django.utils import timezone

from apps.products.models import Product
from frame.model_versions.models import FitRun, ModelVersion
from frame.model_versions.services.fitting import fit_now, request_fit, request_refit, stop_fit
from frame.model_versions.services.running import run_fit
from frame.model_versions.subjects import SubjectType
from frame.records.models import Notice, StoredFile
from frame.records.refusals import Refused
from qms.runtime.processes import wait_until
from tests.frame.model_versions.probe.subject import PRODUCTS


def refit(subject):
    run = request_refit(subject)
    run_fit(run.pk)
    return FitRun.objects.get(pk=run.pk)


def test_a_version_keeps_all_that_is_needed_to_repeat_it(people, subject):
    version = fit_now(
        people.analyst, subject, plugin="scripted", parameters={"accuracy": 91}, seed=7, options={"lag": 2}
    )
    assert (version.status, version.number, version.seed) == ("candidate", 1, 7)
    assert (version.plugin, version.plugin_version, version.requested_by) == (
        "scripted",
        "1.0",
        people.analyst,
    )
    assert (version.parameters["accuracy"], version.parameters["careful"]) == (91, True)
    assert version.settings == {"inputs": ["assay", "water"], "lag": 2}
    assert version.records == {"products.product": [[1, 3], [7, 7], [9, 10]]}
    assert version.state_hash == hashlib.sha256(version.state.read()).hexdigest()
    assert [figure["name"] for figure in version.report["figures"]] == ["Accuracy", "Products known"]
    assert version.report["summary"].endswith("Checked as scripted.")


@pytest.mark.parametrize(
    ("asked", "told"),
    [
        ({"plugin": "absent"}, "not installed"),
        ({"plugin": "i_mr"}, "does not suit"),
        ({"parameters": {"accuracy": 101}}, "accuracy: Input should be less than or equal to 100"),
        ({"parameters": {"accuracy": float("nan")}}, "accuracy"),
        ({"parameters": {"accuracy": True}}, "accuracy"),
        ({"parameters": {"acuracy": 9}}, "acuracy: There is no such parameter"),
        ({"parameters": {"floor": 99}}, "The floor is above the accuracy."),
        ({"parameters": {"wait_for": "a\0"}}, "null character"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(asked, told, people, subject):
    with pytest.raises(Refused, match=told):
        request_fit(people.analyst, subject, **{"plugin": "scripted"} | asked)
    assert not FitRun.objects.exists()


def test_only_analysts_and_qa_ask_for_fits(people, fit):
    with pytest.raises(PermissionDenied):
        fit(by=people.auditor)


def test_a_subject_can_narrow_the_plugins_that_suit_it(fit, monkeypatch):
    monkeypatch.setattr(
        SubjectType, "find", lambda model: replace(PRODUCTS, suits=lambda product, plugin: False)
    )
    with pytest.raises(Refused, match="does not suit"):
        fit()


@pytest.mark.parametrize(
    ("act", "told"),
    [
        ("refuse", "Two classes are needed."),
        ("raise", "KeyError: 'assay'"),
        ("nul", "ValueError: ab"),
        ("exit", "SystemExit: 3"),
        ("crash", "ended without a result (Killed"),
        ("hang", "had not finished after 0.2 s"),
        ("junk", "did not return a Fit"),
        ("unsaveable", "Object arrays cannot be saved"),
    ],
)
def test_a_faulty_plugin_fails_its_own_run_and_nothing_else(act, told, people, subject, fit, settings):
    settings.FIT_SECONDS = 0.2 if act == "hang" else 60
    run = request_fit(people.analyst, subject, plugin="scripted", parameters={"act": act})
    run_fit(run.pk, isolated=True)
    run.refresh_from_db()
    assert (run.status, run.version) == ("failed", None)
    assert told in run.error
    assert told in Notice.objects.get(recipient=people.analyst).text
    assert fit().number == 1


def test_a_fit_that_is_stopped_ends_its_process_and_stores_nothing(people, subject, monkeypatch):
    run = request_fit(people.analyst, subject, plugin="scripted", parameters={"act": "hang"})
    children, fork, renew = [], os.fork, FitRun.renew

    def stop_once_under_way(self, *lease, **values):
        if values["progress"] == 0.4:
            stop_fit(people.qa, run)
        return renew(self, *lease, **values)

    monkeypatch.setattr(os, "fork", lambda: children.append(fork()) or children[0])
    monkeypatch.setattr(FitRun, "renew", stop_once_under_way)
    run_fit(run.pk, isolated=True)
    run.refresh_from_db()
    assert (run.status, run.error, run.version) == ("failed", "Stopped by Test qa.", None)
    with pytest.raises(ChildProcessError):
        os.waitpid(children[0], os.WNOHANG)


def test_a_fit_delivered_twice_makes_one_version(people, subject):
    run = request_fit(people.analyst, subject, plugin="scripted")
    run_fit(run.pk)
    run_fit(run.pk)
    assert ModelVersion.objects.count() == 1


def test_the_sweep_runs_a_fit_whose_message_was_lost(people, subject, django_capture_on_commit_callbacks):
    from frame.model_versions.tasks import sweep_fits

    lost, recent = (request_fit(people.analyst, subject, plugin="scripted") for _ in range(2))
    FitRun.objects.filter(pk=lost.pk).update(due_at=timezone.now() - timedelta(seconds=1))
    with django_capture_on_commit_callbacks(execute=True):
        sweep_fits()
    assert dict(FitRun.objects.values_list("pk", "status")) == {lost.pk: "done", recent.pk: "pending"}


def test_requests_for_a_refit_share_the_one_that_waits(subject, fit):
    fit()
    first = request_refit(subject)
    assert request_refit(subject) == first
    run_fit(first.pk)
    assert request_refit(subject) != first


def test_a_refit_follows_the_version_in_use_and_leaves_it_in_use(subject, fit, approve):
    in_use = approve(fit(accuracy=61, seed=5))
    fit(accuracy=99)
    candidate = refit(subject).version
    assert (candidate.parameters["accuracy"], candidate.seed, candidate.status) == (61, 5, "candidate")
    assert ModelVersion.in_use(subject) == in_use


def test_the_first_refit_needs_no_earlier_version(subject, monkeypatch):
    only_scripted = replace(PRODUCTS, suits=lambda product, plugin: plugin.key == "scripted")
    monkeypatch.setattr(SubjectType, "find", lambda model: only_scripted)
    assert refit(subject).version.parameters["accuracy"] == 80


def test_a_refit_discards_the_automatic_candidate_before_it_and_qa_is_told_once(people, subject, fit):
    qa = people.qa
    by_a_person = fit(seed=1)
    first = refit(subject).version
    fit(seed=2)
    Notice.objects.all().delete()
    second = refit(subject).version
    assert list(ModelVersion.of(subject).values_list("status", flat=True)) == [
        *("candidate", "discarded", "candidate", "candidate")
    ]
    assert not Notice.objects.filter(recipient=qa).exists()
    # The discarded one had the same state as the first candidate, which still needs it.
    assert first.state_hash == by_a_person.state_hash != second.state_hash
    assert StoredFile.objects.filter(pk=first.state_hash).exists()


def test_qa_is_told_of_a_candidate_that_they_can_approve(people, fit):
    qa2 = people.qa2
    version = fit(by=people.qa)
    assert [(notice.recipient, notice.record) for notice in Notice.objects.all()] == [(qa2, version)]


@pytest.mark.django_db(transaction=True)
def test_a_waiting_refit_does_not_start_before_a_request_that_shares_it_commits(subject, fit, monkeypatch):
    fit()
    monkeypatch.setattr("frame.model_versions.services.fitting.enqueue", lambda *task: None)
    run = request_refit(subject)
    worker = threading.Thread(target=lambda: (run_fit(run.pk), connection.close()))

    def is_blocked():
        with connection.cursor() as cursor:
            cursor.execute("SELECT FROM pg_locks WHERE NOT granted")
            return cursor.rowcount

    with transaction.atomic():
        request_refit(subject)
        worker.start()
        assert wait_until(is_blocked, 20)
        Product.objects.create(code="P2", name="Late")
    worker.join()
    assert FitRun.objects.get(pk=run.pk).version.report["figures"][1]["value"] == 2
