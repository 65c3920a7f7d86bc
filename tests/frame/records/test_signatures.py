import csv
import io
from zoneinfo import ZoneInfo

import pytest
from django.utils.html import strip_tags

from frame.accounts import services as accounts
from frame.audit.verification import verify
from frame.records.models import Signature
from frame.records.refusals import Refused
from frame.records.signing import sign
from harness.fixtures.people import proof


def test_a_record_shows_the_signers_name_at_signing_the_meaning_and_the_time_with_its_zone(
    plant, people, pages_as, settings
):
    settings.TIME_ZONE = "Asia/Tokyo"
    specification = plant.approve(plant.draft())
    accounts.change_account(people.admin, people.qa, full_name="Renamed", email="", roles=["qa"], reason="x")
    at = Signature.of(specification).get().at.astimezone(ZoneInfo("Asia/Tokyo"))
    page = pages_as(people.auditor).get(specification.get_absolute_url()).text
    [row] = [strip_tags(row) for row in page.split("<tr") if "Specification approved" in row][:1]
    assert "Test qa" in row.partition("Renamed")[0]
    assert f"{at:%Y-%m-%d %H:%M:%S} JST" in row.partition("Renamed")[0]


def test_a_lab_system_cannot_sign(plant, people):
    with pytest.raises(Refused, match="Only a person"):
        sign(people.lims, plant.draft(), "Approved", proof(people.lims))


def test_verify_finds_a_signature_moved_to_another_record(superuser_sql, plant):
    plant.product()
    draft = plant.draft("OTHER")
    assert verify() == []
    move = "UPDATE records_signature SET record_id = %s RETURNING id"
    (moved,) = superuser_sql.execute(move, [draft.pk]).fetchone()
    signature = f"signature with id {moved} (Specification approved: Test qa)"
    assert f"The {signature} had its record_id changed without an audit entry." in verify()


def test_an_auditor_filters_and_exports_the_trail_with_its_signatures(plant, people, pages_as):
    plant.product()
    export = pages_as(people.auditor).get("/admin/records/auditentry/?export=csv&kind=records_signature")
    [entry] = csv.DictReader(io.StringIO(export.getvalue().decode("utf-8-sig")))
    assert "Specification approved" in str(entry)
    assert "Test qa" in str(entry)
