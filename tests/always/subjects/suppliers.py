"""A supplier of the site's material, whose qualification comes and goes."""

from datetime import timedelta

from django.utils import timezone

from harness.fixtures.lab import Lab
from harness.fixtures.people import take
from harness.fixtures.plant import Plant
from tests.always.declaring import ASIDE, ERRANDS, ONWARD, always, answers, drive, errand, opening
from tests.always.facts import model, rows, signatures
from tests.always.product import steps_of
from tests.always.subjects.batches import RELEASE

DEFECTS = {"code": "defects", "stage": "incoming", "rule": "sampling", "aql": "1.0", "inspection_level": "II"}

drive("Supplier", add=ASIDE / 10, qualify=ASIDE / 2, edit=ASIDE / 5)
drive("Qualification", approve=ONWARD, cancel=ASIDE, edit=ASIDE, renew=ASIDE / 5, withdraw=ASIDE / 2)
drive("Receipt", add=ASIDE / 5, correct=ASIDE)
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
@answers("Receipt", "add", "correct")
def a_delivery(walk, record):
    today = timezone.localdate()
    lot = {
        "material": walk.material,
        "number": f"L{len(walk.story):03}",
        "expires_on": today + timedelta(700),
    }
    return lot | {"received_on": today, "units": 5000}


@errand
def a_run_of_lots_changes_how_they_are_sampled(walk):
    """Ten accepted lots allow reduced inspection. Two rejected ones tighten it, and five more stop acceptance.

    The site then finds another supplier, and a gauge to check the cartons with.
    """
    cartons, supplier = Plant(walk.people).product("CARTON", [DEFECTS]), rows("Supplier").first()
    is_good = walk.seed // len(ERRANDS) % 2
    for count in ["0 of 200"] * 10 if is_good else ["9 of 200"] * 7:
        lot = walk.do("Receipt", None, "add", material=cartons, supplier=supplier).batch
        Lab(walk.people).send(lot, "defects", count)
    steps = ["reduce", "end-reduced", "tighten"] if is_good else ["resume"]
    walk.do("Scheme", rows("Scheme").get(material=cartons), *steps)
    if not is_good:
        walk.do("Supplier", None, "add", code="OTHER")
        walk.do("Equipment", None, "add", code="GAUGE", calibration_days=None, maintenance_days=None)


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
