from datetime import timedelta

import pytest
from django.apps import apps
from django.core.files.base import ContentFile
from django.db import connection
from django.utils import timezone

from apps.capa.models import Suggestion
from frame.audit.tasks import seal_trail
from frame.health import checks as health
from frame.health.tasks import fits_heartbeat, heartbeat, tell_of_trouble
from frame.imports.services.preparing import upload_file
from frame.imports.services.running import start_import
from frame.model_versions.models import PendingWork
from frame.model_versions.services.fitting import request_fit
from frame.notifications.outgoing import notify
from frame.records.models import Heartbeat, Notice
from harness.past_cases import PAST_CASES


def failing(client):
    return {key for key, is_ok in client.get("/healthz").json()["checks"].items() if not is_ok}


def test_health_names_a_silent_worker_and_overdue_work_but_stays_up(people, client, pages_as):
    heartbeat(), fits_heartbeat(), seal_trail()
    assert client.get("/healthz?strict").json()["status"] == "ok"
    long_ago = timezone.now() - timedelta(minutes=10)
    Heartbeat.objects.update(at=long_ago)
    notify([people.qa], [(None, "Waiting")])
    Notice.objects.update(awaits_mail=True, at=long_ago)
    assert failing(client) == {"default_worker", "mail"}
    assert (client.get("/healthz").status_code, client.get("/healthz?strict").status_code) == (200, 503)
    assert pages_as(people.admin).get("/admin/status/").text.count("Needs attention") == 2


def test_an_administrators_home_page_says_when_workers_are_down(people, pages_as):
    assert "Worker and scheduler" in pages_as(people.admin).get("/admin/").text
    heartbeat(), fits_heartbeat(), seal_trail()
    assert "is not working" not in pages_as(people.admin).get("/admin/").text


@pytest.mark.parametrize(
    ("total_gb", "free_gb", "is_low"), [(100, 9, True), (100, 11, False), (4, 0.9, True), (1000, 21, False)]
)
def test_a_disk_that_is_filling_fails_the_check_and_the_administrator_is_told_once(
    people, client, monkeypatch, total_gb, free_gb, is_low
):
    monkeypatch.setattr(health.shutil, "disk_usage", lambda folder: (total_gb * 2**30, 0, free_gb * 2**30))
    notices = people.admin.notices
    tell_of_trouble(), tell_of_trouble()
    assert ("disk" in failing(client)) == is_low
    assert [notice.get_absolute_url() for notice in notices.all()] == ["/admin/status/"] * is_low


def test_a_database_that_answers_but_cannot_write_is_unhealthy(db, client):
    assert "disk" not in failing(client)
    connection.cursor().execute("SET TRANSACTION READ ONLY")
    assert "disk" in failing(client)


def test_an_entry_that_waits_for_its_seal_is_late_until_it_is_sealed(cases, client, monkeypatch):
    cases.reported()
    later = timezone.now() + timedelta(minutes=6)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert "sealing" in failing(client)
    seal_trail()
    assert "sealing" not in failing(client)


def test_every_kind_of_pending_work_is_watched(db):
    watched = {work.rows().model for work in health.WaitingWork.all()}
    assert {model for model in apps.get_models() if issubclass(model, PendingWork)} <= watched
    assert {"Import", "Watch", "WebhookDelivery", "Notice", "AuditEntry"} <= {m.__name__ for m in watched}


def test_a_suggestion_a_fit_and_an_import_are_late_each_after_its_own_time(people, press, cases, monkeypatch):
    press.run(300)
    version = press.watch()
    Suggestion.objects.create(nonconformance=cases.reported(), version=version)
    request_fit(people.analyst, version.subject, plugin="hotelling_t2")
    file = ContentFile(PAST_CASES.encode(), "cases.csv")
    start_import(people.analyst, upload_file(people.analyst, kind="nonconformances", file=file))
    now = timezone.now()

    def late_after(minutes):
        monkeypatch.setattr(timezone, "now", lambda: now + timedelta(minutes=minutes))
        return {check.key for check in health.checks() if not check.is_ok} & {
            "suggestions",
            "fits",
            "imports",
        }

    assert late_after(4) == set()
    assert late_after(6) == {"suggestions"}
    assert late_after(121) == {"suggestions", "fits"}
    assert late_after(241) == {"suggestions", "fits", "imports"}
