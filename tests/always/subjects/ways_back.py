"""Nobody must sign something untrue to get on, and an honest mistake has a recorded way back."""

from django.utils import timezone

from tests.always import verdicts
from tests.always.declaring import always
from tests.always.facts import rows
from tests.always.subjects.cases import STAGES
from tests.always.subjects.queues import TRUTHS


def way_back(name, steps, back, unless=lambda record: False):
    """Right after any of `steps`, someone can take `back`. `unless` names the limits that the manual states."""

    def a_mistake_has_a_way_back(walk, record):
        if not unless(record):
            assert walk.can(name, record, back), f"nobody can {back} {record}: {walk.refusal}"
            walk.reached.add("a way back")

    for step in steps.split():
        always(a_mistake_has_a_way_back, after=(name, step))


def _rests_on(action):
    cases = action.nonconformances
    return cases.filter(status="closed") or not cases.filter(status__in=STAGES)


def _shares_none(case):
    """An action that serves no other case is cancelled instead, and one with a verdict stays."""
    others = rows("Nonconformance").exclude(pk=case.pk).exclude(status="cancelled")
    return not case.actions.filter(nonconformances__in=others, effectiveness__decided_on=None)


def _is_final(failure):
    later = rows(
        "LabInvestigation", card=failure.card, characteristic=failure.characteristic, pk__gt=failure.pk
    )
    return failure.status == "confirmed" or later.filter(determination=failure.determination)


def _is_unfit(equipment):
    days = filter(None, [equipment.calibration_due_on, equipment.maintenance_due_on])
    log = rows("equipment.LogEntry", equipment=equipment, status="standing", kind__startswith="calibration")
    latest = log.order_by("at", "pk").last()
    return any(day < timezone.localdate() for day in days) or (latest and latest.kind == "calibration_failed")


way_back("Batch", "release", "withdraw-release")
way_back("Batch", "renumber", "renumber")
way_back("Nonconformance", "close cancel approve-cancellation", "reopen", lambda case: case.status in STAGES)
way_back("Nonconformance", "assess conclude", "send-back")
way_back("Nonconformance", "link-case", "unlink-case")
way_back("Nonconformance", "share-action", "unlink-action", _shares_none)
way_back("Nonconformance", "name-procedure", "unname-procedure")
way_back("Action", "complete cancel", "reopen", _rests_on)
way_back("EffectivenessCheck", "judge", "reopen")
way_back("LabInvestigation", "conclude", "reopen", _is_final)
way_back("Alarm", "new-normal", "withdraw-new-normal")
way_back("ProductReview", "approve", "reopen")
way_back("ManagementReview", "approve", "withdraw")
way_back("Decision", "complete cancel", "reopen")
way_back("Change", "assess approve", "send-back")
way_back("Change", "carry", "drop")
way_back("Change", "name-batches", "unname-batches")
way_back("Change", "take-effect", "take-back", lambda change: change.items.all())
way_back("Change", "end", "resume")
way_back("Change", "check withdraw reject", "reopen")
way_back("changes.Task", "complete cancel", "reopen")
way_back("ProcedureVersion", "review", "send-back")
way_back("Equipment", "take-out retire", "return", _is_unfit)
way_back("Complaint", "conclude close approve-cancellation", "reopen")
way_back("Complaint", "cancel", "decline")
way_back("AuthorityReport", "send not-needed", "reopen")
way_back("Recall", "start", "ask-to-withdraw")
way_back("Recall", "reconcile close ask-to-withdraw", "reopen")
way_back("Protocol", "approve", "withdraw")
way_back("stability.Study", "stop", "resume")
way_back("stability.Report", "approve", "withdraw")
way_back("SamplingPoint", "retire", "restore")
way_back("Qualification", "approve", "withdraw")
way_back("Scheme", "reduce", "end-reduced")


@always(after=("Batch", "hold"))
def a_hold_placed_by_hand_can_be_lifted(walk, batch):
    hold = batch.holds.order_by("pk").last()
    assert walk.can("Hold", hold, "lift"), f"nobody can lift {hold}: {walk.refusal}"


@always(every=10)
def the_latest_value_that_counts_can_be_corrected(walk):
    counting = verdicts.results(corrections=None, is_calculated=False, source_system="", card__sample=None)
    for result in [each for each in counting if each.card.batch.status != "cancelled"][-1:]:
        assert walk.can("Result", result, "correct"), f"nobody can correct {result}: {walk.refusal}"
        walk.reached.add("a value that could be corrected")


def _unless_a_retest_failed(failure):
    """Whoever planned retests has not seen the failure confirmed until one of them fails."""
    same_test = rows("LabInvestigation", card=failure.card, characteristic=failure.characteristic)
    failed = same_test.filter(determination__in=failure.retests.values("determination"))
    is_confirmed = failed.exclude(status="invalidated") or not failure.retests_planned
    return {"outcome": "confirmed" if is_confirmed else "inconclusive", "designated": None}


TRUTHS["LabInvestigation", "conclude"] = _unless_a_retest_failed
