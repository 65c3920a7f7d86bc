from datetime import date, timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import DatabaseError, transaction
from django.utils import timezone

from apps.products.conditions import OWN_CONDITIONS, Blocker, ReleaseCondition, review
from apps.products.models import Batch
from apps.products.services import batches, holds, release
from frame.audit.verification import verify
from frame.records.models import Attachment, Notice
from frame.records.refusals import Refused
from harness.fixtures.cases import in_queue
from harness.fixtures.people import REVIEWED, proof, take_step


@pytest.fixture(autouse=True)
def _only_this_apps_conditions(monkeypatch):
    own = [*OWN_CONDITIONS]
    monkeypatch.setattr(ReleaseCondition, "all", lambda: own)


@pytest.fixture
def chain(plant):
    """A lot, the blend made from it, and the tablets made from that."""
    product = plant.product()
    lot = plant.batch(product, "lot")
    blend = plant.batch(product, "blend", lots=[lot])
    return lot, blend, plant.batch(product, "tablets", lots=[blend])


def release_as(qa, batch, **more):
    return release.release_batch(qa, batch, **REVIEWED, proof=proof(qa), **more)


def test_a_lab_system_registers_a_batch_once(plant, people, api_as):
    lot, api = plant.batch(plant.product(), "24/007"), api_as(people.lims, ["batches", "read"])
    made = api.post("/api/v1/batches/", {"product": "PARA-500", "number": "007", "lots": ["24/007"]})
    assert (made.status_code, made.json()["number"], made.json()["lots"]) == (201, "007", [lot.code])
    assert api.post("/api/v1/batches/", {"product": "PARA-500", "number": " 007"}).status_code == 400
    assert api.get("/api/v1/batches/para-500:24~007/").json()["held"] is False


def test_the_batch_record_must_be_reviewed_and_the_batch_within_its_life(plant, people):
    today = timezone.localdate()
    batch = plant.batch(plant.product(), expires_on=today)
    with pytest.raises(Refused, match="review of the batch record"):
        release.release_batch(
            people.qa, batch, **REVIEWED | {"record_reviewed": False}, proof=proof(people.qa)
        )
    with pytest.raises(Refused, match="expired on"):
        release_as(people.qa, plant.batch(batch.product, "B002", expires_on=today - timedelta(days=1)))
    assert release_as(people.qa, batch).status == "released"


def test_release_needs_every_lot_released(chain, people):
    lot, blend, _ = chain
    with pytest.raises(Refused, match="PARA-500 lot: Not yet released"):
        release_as(people.qa, blend)
    release_as(people.qa, lot)
    assert release_as(people.qa, blend).status == "released"


def test_a_hold_on_a_lot_holds_or_flags_all_that_it_went_into(chain, people):
    lot, blend, tablets = chain
    qa = people.qa
    release_as(qa, lot), release_as(qa, blend)
    holds.hold_batch(qa, lot, reason="Supplier recall", proof=proof(qa))
    assert [batch.standing_holds.count() for batch in chain] == [1, 1, 1]
    assert set(Notice.objects.values_list("record_id", flat=True)) == {lot.pk, blend.pk}
    holds.lift_hold(qa, tablets.holds.get(), reason="Not affected", proof=proof(qa))
    with pytest.raises(Refused, match="Flagged after its release"):
        release_as(qa, tablets)
    assert verify() == []


def test_postgres_refuses_to_release_a_held_batch_or_change_a_rejected_one(chain, people):
    lot, blend, _ = chain
    release.reject_batch(people.qa, lot, reason="Wet", proof=proof(people.qa))
    for batch in (lot, blend):
        with pytest.raises(DatabaseError), transaction.atomic():
            Batch.objects.filter(pk=batch.pk).update(status="released")


def test_only_a_justifiable_blocker_yields_to_a_justification(chain, people):
    lot, blend, _ = chain
    excursion = Blocker("Excursion", can_be_justified=True)
    ReleaseCondition.all().append(ReleaseCondition("In control", lambda batch: [excursion]))
    with pytest.raises(Refused, match="Not yet released"):
        release_as(people.qa, blend, reason="Please")
    with pytest.raises(Refused, match="Justify"):
        release_as(people.qa, lot)
    assert release_as(people.qa, lot, reason="No effect on quality").status == "released"


def test_history_supports_no_release(plant, people):
    product = plant.product()
    old = Batch(product=product, number="old", status="released", source_system="Paper")
    (lot,) = batches.register_batches(people.analyst, batches=[old]).values()
    with pytest.raises(Refused, match="cannot support a release"):
        release_as(people.qa, plant.batch(product, lots=[lot]))


def test_a_batch_cannot_consume_what_was_made_from_it(chain, people):
    with pytest.raises(Refused, match="made from this batch"):
        batches.change_batch(people.analyst, chain[0], lots=[chain[2]], reason="x")


def test_an_attachment_reaches_only_those_who_may_read_its_record(chain, people, pages_as, api_as):
    lot, pages = chain[0], pages_as(people.analyst)
    take_step(pages, lot, "attach", file=SimpleUploadedFile("coa.html", b"<script>1</script>"))
    attachment = Attachment.of(lot).get()
    fetched = pages.get(attachment.download_url)
    assert (fetched.getvalue(), fetched["Content-Type"]) == (
        b"<script>1</script>",
        "application/octet-stream",
    )
    assert pages_as(people.reporter).get(attachment.download_url).status_code == 403
    assert api_as(people.admin).get(f"/api/v1/attachments/{attachment.pk}/").status_code == 403


def test_every_page_of_a_held_batch_opens(chain, people, pages_as):
    lot, blend, _ = chain
    pages = pages_as(people.qa)
    assert take_step(pages, lot, "hold", reason="<b>Wet</b>").status_code == 302
    limit = lot.specification.limits.first()
    for record in (blend, blend.holds.get(), lot.product, limit, limit.characteristic, lot.specification):
        assert pages.get(record.get_absolute_url()).status_code == 200
        assert pages.get(record.get_absolute_url().rsplit("/", 2)[0] + "/").status_code == 200
    assert "&lt;b&gt;Wet" in pages.get(blend.get_absolute_url()).text
    assert "Created hold" in pages.get("/admin/records/auditentry/").text


def test_an_expired_batch_lists_its_expiry_as_a_blocker(plant):
    batch = plant.batch(plant.product(), expires_on=date(2020, 1, 31))
    assert [str(each) for _title, found in review(batch) for each in found] == [
        "The batch expired on 2020-01-31."
    ]


def test_a_batch_that_takes_in_a_rejected_or_flagged_lot_is_held_like_its_siblings(plant, chain, people):
    lot, blend, tablets = chain
    qa, product = people.qa, lot.product
    release.reject_batch(qa, lot, reason="Wet", proof=proof(qa))
    for number, used in (("direct", lot), ("through the blend", blend)):
        assert plant.batch(product, number, lots=[used]).standing_holds.get().lot == lot
    flagged = release_as(qa, plant.batch(product, "flagged"))
    holds.hold_batch(qa, flagged, reason="Supplier recall", proof=proof(qa))
    batches.change_batch(people.analyst, blend, lots=[lot, flagged], reason="Forgotten")
    assert [batch.standing_holds.filter(lot=flagged).count() for batch in (blend, tablets)] == [1, 1]
    assert "Supplier recall" in str(Notice.objects.filter(record_id=blend.pk).get())


def test_one_person_cannot_take_a_rejected_lot_off_a_batch_and_release_it(chain, people):
    lot, blend, _tablets = chain
    qa, qa2 = people.qa, people.qa2
    release.reject_batch(qa, lot, reason="Wet", proof=proof(qa))
    holds.lift_hold(qa, blend.standing_holds.get(), reason="ok", proof=proof(qa))
    batches.change_batch(qa, blend, lots=[], reason="Never used")
    hold = blend.standing_holds.get()
    assert f"took off the lot {lot}" in hold.reason
    assert hold in in_queue(qa2, "holds_to_decide") and hold not in in_queue(qa, "holds_to_decide")
    with pytest.raises(Refused, match="own work"):
        holds.lift_hold(qa, hold, reason="ok", proof=proof(qa))
    with pytest.raises(Refused, match="took off the lot"):
        release_as(qa, blend)
    holds.lift_hold(qa2, hold, reason="The batch record names no such lot.", proof=proof(qa2))
    assert release_as(qa, blend).status == "released"


def test_a_sound_lot_is_taken_off_with_no_hold(chain, people):
    assert not batches.change_batch(people.qa, chain[1], lots=[], reason="Never used").standing_holds.exists()


def test_an_answer_may_hold_commas(plant, people, pages_as):
    product, answer = plant.product(), "White, round, biconvex tablet"
    fields = {"code": "look", "name": "Look", "kind": "choice", "options": f"{answer}\r\nOther"}
    take_step(pages_as(people.analyst), product, "add-characteristic", **fields)
    assert product.characteristics.get(code="look").options == [answer, "Other"]
