"""A supplier of the site's material, whose qualification comes and goes."""

from datetime import timedelta

from django.utils import timezone

from harness.fixtures.people import take
from tests.always.facts import model, rows, signatures
from tests.always.product import steps_of
from tests.always.subjects.batches import RELEASE
from tests.always.walk import ASIDE, ONWARD, always, answers, drive, opening

drive("Supplier", add=0, qualify=ASIDE / 2, edit=0)
drive("Qualification", approve=ONWARD, cancel=ASIDE, edit=ASIDE, renew=ASIDE / 5, withdraw=ASIDE / 2)
drive("Receipt", add=0, correct=ASIDE)
drive("Scheme", resume=ONWARD, reduce=ASIDE, end_reduced=ASIDE, tighten=ASIDE / 2)
drive("Batch", record_receipt=ONWARD)


@opening
def a_supplier(walk):
    add = next(step for step in steps_of(model("Supplier")) if step.creates)
    supplier = add.service(walk.people.analyst, code="MAKER", name="Maker")
    if walk.chance.random() < 0.5:
        draft = take(walk.people.analyst, supplier, "qualify", **its_terms(walk, supplier), basis="Audit.")
        take(walk.people.qa, draft, "approve")


@answers("Supplier", "qualify")
@answers("Qualification", "edit", "renew")
def its_terms(walk, record):
    days = walk.chance.choice([10, 400])
    return {"material": walk.material, "valid_until": timezone.localdate() + timedelta(days)}


@answers("Batch", "record-receipt")
def today(walk, batch):
    return {"received_on": timezone.localdate()}


@always(**RELEASE)
def a_bought_lot_had_a_qualified_supplier_or_a_justification(walk, batch):
    ever = rows("Qualification", material=batch.product).exclude(approved_on=None)
    receipt = rows("Receipt", batch=batch).first()
    supplier = receipt and receipt.supplier
    if (ever or supplier) and not ever.filter(supplier=supplier, status="approved"):
        statement = signatures(batch)[-1].reason
        assert "Not qualified" in statement or "No supplier" in statement, "nobody justified its supplier"
        walk.reached.add("a release from an unqualified supplier")


@always
def nobody_approves_their_own_qualification(walk):
    for qualification in rows("Qualification").exclude(approved_on=None):
        assert signatures(qualification)[0].user not in qualification.authors.all(), qualification
