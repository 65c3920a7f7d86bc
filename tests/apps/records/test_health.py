from datetime import timedelta

from django.utils import timezone

from apps.records import tasks
from apps.records.models import Heartbeat, Notice
from apps.records.services.outgoing import notify


def failing(client):
    return {key for key, is_ok in client.get("/healthz").json()["checks"].items() if not is_ok}


def test_health_names_a_silent_worker_and_overdue_work_but_stays_up(people, client, pages_as):
    tasks.heartbeat(), tasks.fits_heartbeat()
    assert client.get("/healthz?strict").json()["status"] == "ok"
    long_ago = timezone.now() - timedelta(minutes=10)
    Heartbeat.objects.update(at=long_ago)
    notify([people.qa], [(None, "Waiting")])
    Notice.objects.update(awaits_mail=True, at=long_ago)
    assert failing(client) == {"default_worker", "mail"}
    assert (client.get("/healthz").status_code, client.get("/healthz?strict").status_code) == (200, 503)
    assert pages_as(people.admin).get("/admin/status/").text.count("Needs attention") == 2
