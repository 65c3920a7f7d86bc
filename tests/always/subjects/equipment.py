"""A chromatograph that is calibrated, fails and is taken out of service, and the results that it gives."""

from datetime import timedelta

from django.utils import timezone

from apps.equipment import services
from harness.fixtures.lab import Lab
from tests.always.declaring import ASIDE, ONWARD, always, answers, drive, event, opening
from tests.always.facts import rows, signatures
from tests.always.subjects.batches import RELEASE, some_batches

drive(
    "Equipment",
    add=ASIDE / 10,
    calibrate=ASIDE,
    maintain=ASIDE / 5,
    log=ASIDE / 5,
    take_out=ASIDE / 5,
    edit=ASIDE / 5,
)
drive("Equipment", schedule=ASIDE / 5, retire=ASIDE / 10, **{"return": 2})
drive("equipment.LogEntry", withdraw=ASIDE / 2)
drive("Doubt", stands=ONWARD, void=2)


@opening
def a_chromatograph(walk):
    due_on = timezone.localdate() + timedelta(walk.chance.choice([-2, 30, 30]))
    services.register_equipment(
        walk.people.analyst, code="HPLC", name="Chromatograph", calibration_days=90, calibration_due_on=due_on
    )


@answers("Equipment", "log")
def of_no_batch(walk, equipment):
    return {"batch": None}


@event(1)
def the_chromatograph_gives_an_assay(walk):
    for batch in some_batches(walk, 1):
        if not rows("Result", card__batch=batch, characteristic__code="assay"):
            stage = batch.specification.limits.filter(characteristic__code="assay").last().stage
            Lab(walk.people).send(batch, "assay", "100.2", equipment="HPLC", stage=stage)
            return f"The chromatograph gives the assay of {batch}"
    return ""


def _was_unfit(result):
    log = list(rows("equipment.LogEntry", status="standing", equipment__code="HPLC").order_by("at", "pk"))
    before = [entry for entry in log if entry.at <= result.measured_at]
    after = [entry.kind for entry in log if entry not in before and entry.kind.startswith("calibration")]
    state = [entry.kind for entry in before if entry.kind in ("taken_out", "retired", "returned")]
    dated = [entry for entry in before if entry.kind in ("registered", "scheduled", "calibration_passed")]
    today = timezone.localdate()
    return (
        after[:1] == ["calibration_failed"]
        or state[-1:] in (["taken_out"], ["retired"])
        or (dated[-1].calibration_due_on or today) < today
    )


@always(**RELEASE)
def whatever_unfit_equipment_measured_was_signed_for(walk, batch):
    counting = {"corrections": None, "invalidations": None}
    for result in rows("Result", card__batch=batch, equipment="HPLC", **counting):
        if _was_unfit(result) and not result.assessments.filter(kind="withdrawn"):
            doubts = rows("Doubt", result=result)
            assert doubts and all(signatures(doubt) for doubt in doubts), f"nobody signed for {result}"
            walk.reached.add("a release after a doubt about equipment")
