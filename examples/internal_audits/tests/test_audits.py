"""Run these from the QMS's root, with this package installed: `pytest -c pyproject.toml FOLDER`."""

from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.utils import timezone
from qms_audits import services
from qms_audits.models import Audit, Finding

from frame.audit.verification import verify
from frame.records.models import Event
from frame.setup.appearance import optional_apps, switch_apps
from frame.site.models import SiteSettings
from harness.fixtures.documents import text_of
from harness.fixtures.people import proof, take_step
from qms import sdk


def take(user, record, name, **values):
    step = sdk.step_named(type(record), name)
    return step.service(user, record, **values, **{"proof": proof(user)} if step.signs else {})


@pytest.fixture
def plan(people):
    def planned(days=30, title="Granulation suite"):
        due_on = timezone.localdate() + timedelta(days)
        return services.plan(people.qa, title=title, owner=people.analyst, due_on=due_on)

    return planned


def queues(client):
    return {each["key"]: each["count"] for each in client.get("/api/v1/dashboard/work/").json()["queues"]}


def test_both_record_types_conform(people, plan):
    plan()
    take(people.qa, plan(), "cancel", reason="Planned twice.")
    for is_finished in (False, True):
        audit = plan()
        finding = services.add_finding(people.analyst, audit, text="A logbook was not signed.")
        services.report(people.analyst, audit, conclusion="One finding.")
        if is_finished:
            take(people.qa, finding, "resolve", reason="Signed, and staff retrained.")
            take(people.qa, audit, "close")
    everyone = [people.reporter, people.analyst, people.qa, people.qa2, people.auditor, people.admin]
    sdk.check_record_type(Audit, everyone)
    sdk.check_record_type(Finding, everyone)


def test_an_audit_has_its_api_queues_search_export_pdf_and_events(people, plan, api_as, pages_as):
    audit, late = plan(), plan(-1, "Warehouse")
    analyst, pages = api_as(people.analyst), pages_as(people.qa)
    assert (queues(analyst)["my_audits"], queues(analyst)["overdue_audits"]) == (2, 1)
    assert (
        analyst.post(f"/api/v1/audits/{audit}/report/", {"conclusion": "All in order."}).json()["status"]
        == "reported"
    )
    assert queues(api_as(people.qa))["audits_to_close"] == 1
    take_step(pages, audit, "close")

    assert [
        each.data["status"] for each in Event.objects.filter(data__number=audit.number).order_by("pk")
    ] == [
        "planned",
        "reported",
        "closed",
    ]
    assert late.number in pages.get("/admin/search/?q=warehouse").text
    assert b"All in order." in b"".join(pages.get(Audit.list_url(export="csv")))
    printed = text_of(pages.get(f"/admin/print/audits.audit/{audit.pk}/"))
    assert all(text in printed for text in ("All in order.", "Audit closed", "Test qa"))
    assert verify() == []


def test_an_open_finding_keeps_its_batch_from_release(people, plan, plant, lab):
    batch = plant.batch(plant.product())
    lab.fill(batch)
    lab.review(batch)
    finding = services.add_finding(people.qa, plan(), text="Its balance was not checked.", batch=batch)
    with pytest.raises(sdk.Refused, match="Resolve the finding"):
        lab.release(batch)
    with pytest.raises(sdk.Refused, match="your own work"):
        take(people.qa, finding, "resolve", reason="It was checked.")
    take(people.qa2, finding, "resolve", reason="It was checked, in the other logbook.")
    assert lab.release(batch).status == "released"


def test_switched_off_it_takes_no_steps_and_its_records_stay_readable(people, plan, pages_as):
    audit, pages = plan(), pages_as(people.qa)

    def switch_off():
        others = [app.label for app in optional_apps() if app.label != "audits"]
        switch_apps(
            people.qa, SiteSettings.objects.get(), in_use=others, reason="Not used", proof=proof(people.qa)
        )

    with pytest.raises(sdk.Refused, match="still open"):
        switch_off()
    take(people.qa, audit, "cancel", reason="Not needed.")
    assert "Internal audits" in pages.get("/admin/").text
    switch_off()
    with pytest.raises(PermissionDenied, match="switched this app off"):
        plan()
    assert "Internal audits" not in pages.get("/admin/").text
    assert "Granulation suite" in pages.get(audit.get_absolute_url()).text
    assert verify() == []
