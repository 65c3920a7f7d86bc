"""Changes, the procedures and actions that follow them, and training."""

from datetime import timedelta

from django.db.models import Q
from django.db.models.functions import Now
from django.utils import timezone

from frame.records.acting import acting
from harness.fixtures.changes import Procedures
from tests.always.declaring import ASIDE, always, answers, drive, errand, event
from tests.always.facts import model, rows, signatures
from tests.always.subjects.batches import RELEASE
from tests.always.subjects.cases import another_day
from tests.always.subjects.queues import NOT_YET, also_waits_for

SELDOM, STEADY = ASIDE / 5, 3

drive("Change", add=ASIDE, assess=STEADY, endorse=STEADY, approve=STEADY, take_effect=STEADY, check=STEADY)
drive("Change", add_task=ASIDE, carry=1, name_batches=ASIDE, end=ASIDE)
drive(
    "Change", **dict.fromkeys(["edit", "drop", "unname_batches", "send_back", "take_back", "prolong"], SELDOM)
)
drive(
    "Change",
    **dict.fromkeys(
        ["resume", "withdraw", "reject", "reopen", "extend", "bring_forward", "reassign"], SELDOM
    ),
)
drive(
    "changes.Task",
    complete=STEADY,
    cancel=SELDOM,
    reopen=SELDOM,
    extend=SELDOM,
    bring_forward=SELDOM,
    reassign=SELDOM,
)
drive("ProcedureVersion", review=STEADY, approve=STEADY, issue=1, read=1, supply_file=0)
drive("ProcedureVersion", edit=SELDOM, send_back=SELDOM, cancel=SELDOM, withdraw=SELDOM)
drive("Training", withdraw=SELDOM)
drive("Nonconformance", name_procedure=SELDOM, unname_procedure=SELDOM)


def _carrying(version):
    return rows("Change", items__record_table=version._meta.db_table, items__record_id=version.pk)


NOT_YET["Change"] = (
    ~Q(status="effective")
    | Q(kind="temporary", ended_on=None, expires_on__lte=Now())
    | Q(Q(kind="permanent") | Q(ended_on__isnull=False), check_on__lte=Now())
)
also_waits_for("Change", lambda change: [*change.tasks.all(), *(item.record for item in change.items.all())])
also_waits_for("Task", lambda task: [task.change])
also_waits_for("Action", lambda action: action.changes.all())
also_waits_for("ProcedureVersion", _carrying)
also_waits_for("Batch", lambda batch: rows("Change", status__in=["requested", "assessed"]))


@event(ASIDE)
def a_procedure_is_written(walk):
    procedures, earlier = Procedures(walk.people), rows("Procedure").first()
    return f"{procedures.revised(earlier) if earlier else procedures.draft()} is uploaded"


@answers("Change", "add")
def request(walk, change):
    today, is_temporary = timezone.localdate(), walk.chance.random() < 0.3
    return {
        "products": [walk.product],
        "kind": "temporary" if is_temporary else "permanent",
        "expires_on": today + timedelta(days=walk.chance.randrange(2)) if is_temporary else None,
        "made_on": today - timedelta(days=5) if walk.chance.random() < 0.3 else None,
        "owner": None,
    }


for name in ("Change", "changes.Task"):
    answers(name, "extend", "bring-forward")(another_day)


@answers("Change", "prolong")
def a_later_day(walk, change):
    return {"expires_on": timezone.localdate() + timedelta(walk.chance.choice([1, 30]))}


@errand
def a_temporary_change_is_made_and_undone(walk):
    with acting(walk.people.admin):
        team = model("Team").objects.create(name="Production")
        team.members.add(walk.people.reporter, walk.people.analyst)
    terms = {"kind": "temporary", "expires_on": timezone.localdate(), "made_on": None, "actions": []}
    change = walk.do(
        "Change", None, "add", "add-task", "assess", "endorse", "approve", functions=[team], **terms
    )
    task = change.tasks.last()
    walk.do("changes.Task", task, "bring-forward", "extend", "reassign", "cancel", "reopen", "complete")
    walk.do("Change", change, "take-effect", "take-back", "take-effect", "prolong", "end", "resume", "end")
    with acting(walk.people.qa):
        rows("Change", pk=change.pk).update(check_on=timezone.localdate())
    walk.do("Change", change, "check", "reopen")


@errand
def a_change_brings_in_a_procedure(walk):
    version = Procedures(walk.people).draft(code="SOP-2")
    batch = walk.do("Batch", None, "add", product=walk.product)
    change = walk.do("Change", None, "add", "name-batches", "unname-batches", batches=[batch], actions=[])
    carried = {"procedureversion": version, "specification": None}
    walk.do("Change", change, "carry", "drop", "carry", **carried)
    walk.do("ProcedureVersion", version, "review", "send-back", "review", "approve", "read")
    walk.do("Training", rows("Training").last(), "withdraw")
    walk.do("Change", change, "assess", "approve")
    while walk.can("ProcedureVersion", version, "read"):
        walk.do("ProcedureVersion", version, "read")
    walk.do("Change", change, "take-effect")


@always(**RELEASE)
def no_change_under_which_it_was_made_awaits_approval(walk, batch):
    for change in rows("Change", status__in=["requested", "assessed"]):
        assert batch not in change.batches.all(), f"{change} names it"
        if change.is_emergency and batch.product in change.products.all():
            assert batch.manufactured_on and batch.manufactured_on < change.effective_on, (
                f"{change} was in effect"
            )


@always
def a_change_was_approved_by_a_second_person_and_by_every_function(walk):
    for change in rows("Change", status__in=["approved", "effective", "closed"]):
        approver = [each.user for each in signatures(change) if each.code == "change.approved"][-1]
        assert approver not in change.authors.all(), f"{approver} wrote {change}"
        assert all(each.signed_by for each in change.approvals.all()), f"a function did not approve {change}"


@always
def a_carried_procedure_is_issued_just_when_its_change_is_in_effect(walk):
    for version in rows("ProcedureVersion"):
        for change in _carrying(version):
            is_in_effect = change.status in ("effective", "closed")
            assert (version.status == "issued") == is_in_effect, f"{version} and {change} went apart"
            if is_in_effect:
                walk.reached.add("a procedure issued by a change")


@always
def each_person_signed_their_own_training_on_the_file_that_is_stored(walk):
    for training in rows("Training", source_system=""):
        signature = signatures(training)[0]
        assert (signature.user, signature.content["file"]) == (training.owner, training.version.file_id)
