"""Every open record is in the queue of someone who can act on it, and in nobody's who cannot."""

from dataclasses import replace

from django.db.models import Q
from django.db.models.functions import Now

from apps.inspections.marks import marks_of_user
from apps.inspections.workflows.reviewers import may_review
from frame.inbox.work import work_of
from frame.site.current import held_site
from frame.workflow.queues import Group
from frame.workflow.workflows import Workflow
from tests.always import product
from tests.always.declaring import STEPS, Move, always, opening
from tests.always.facts import attached, model, rows
from tests.always.walk import TRIES

WAITS_FOR = {
    "Batch": lambda batch: [
        *batch.cards.all(),
        *batch.lots.all(),
        *batch.alarms.all(),
        *batch.holds.all(),
        *batch.affected_by.all(),
        *(failure.nonconformance for failure in rows("LabInvestigation", card__batch=batch)),
    ],
    "InspectionCard": lambda card: [card.subject, *card.investigations.all()],
    "LabInvestigation": lambda failure: [failure.card],
    "Nonconformance": lambda case: [
        *case.lab_investigations.all(),
        *case.affected.all(),
        *case.actions.all(),
        *attached("Extension", case),
    ],
}
"""The records whose being in a queue is as good, since this one can go no further until they are dealt with."""
NOT_YET = {"Pull": Q(opens_on__lte=Now())}
"""Of these, the ones that do not match are planned, and wait only for their day."""
WAYS_ON = {"Gather it again": "gather", "Reassign it": "reassign"}
"""A refusal in these words sends the person to another step of the record, which they must be able to take."""
TRUTHS = {}
"""For a (record type, step), `function(record)`: the only answers that the stored facts allow a signer to give."""


def also_waits_for(name, others):
    earlier = WAITS_FOR.get(name, lambda record: [])
    WAITS_FOR[name] = lambda record: [*earlier(record), *others(record)]


@opening
def no_form_was_accepted_yet(walk):
    """What a queued step accepted is tried first the next time, which saves most of the refusals."""
    walk.accepted = {}


def _queued(walk):
    """Return (queue, person, record) for whatever is shown to someone as theirs to do or sign."""
    queued = []
    # An administrator takes no part in a walk, but can be made the owner of a record.
    for user in [*walk.users, *rows("User", username="admin")]:
        for waiting in work_of(user):
            if waiting.count and (queue := waiting.queue).group != Group.WATCH:
                records = queue.narrow(queue.record_type().visible_to(user), user).order_by("pk")
                assert len(records) == waiting.count, f"{user} is shown {waiting.amount} in {queue.key}"
                queued += [(queue, user, record) for record in records]
    return queued


def _is_of_a_dead_batch(record):
    return type(record) is model("InspectionCard") and record.subject.status in ("rejected", "cancelled")


def _is_attended(record, queued, seen):
    seen.add(record)
    others = WAITS_FOR.get(type(record).__name__, lambda record: [])(record)
    return record in queued or any(
        other not in seen and _is_attended(other, queued, seen) for other in others
    )


@always(every=10)
def every_open_record_is_in_the_queue_of_someone_who_can_act(walk):
    with held_site():
        queued = _queued(walk)
        _each_is_queued_or_waits_for_one_that_is({record for _queue, _user, record in queued})
        _each_queued_step_can_be_taken(walk, queued)


@always(every=10)
def the_authors_stored_for_the_queues_are_those_whom_the_results_name(walk):
    for card in rows("InspectionCard", status__in=["open", "changed"]):
        for user in walk.users:
            is_unmarked = set(marks_of_user(user)).isdisjoint(card.author_marks)
            assert is_unmarked == may_review(card, user), f"{user} and {card}: {card.author_marks}"


def _each_is_queued_or_waits_for_one_that_is(queued):
    for name in STEPS:
        if workflow := Workflow.find(model(name)):
            for record in rows(name, status__in=workflow.open).filter(NOT_YET.get(name, Q())):
                needs_nothing = getattr(record, "source_system", "") or _is_of_a_dead_batch(record)
                assert needs_nothing or _is_attended(record, queued, set()), (
                    f"{record!r}, {record.status}, is in none"
                )


def _each_queued_step_can_be_taken(walk, queued):
    names = {model(name): name for name in STEPS}
    for queue, user, record in queued:
        if queue.steps and type(record) in names:
            move, refusals = Move(names[type(record)], None, record, user), set()
            assert _can_take(walk, move, queue.steps, refusals), f"{user}, {queue.key}, {record}: {refusals}"
            walk.reached.add("a queued step that could be taken")


def _can_take(walk, move, steps, refusals):
    """The step is really taken, and then undone. What the person would have to say must not be untrue."""
    key = move.name, move.record.pk, steps[0].name
    if key in walk.accepted and _try(walk, move, *walk.accepted[key]) is not None:
        return True
    steps = [step for step in steps if len(steps) == 1 or product.is_offered(step, move.record, move.user)]
    for _round in range(TRIES):
        for step in steps:
            if (typed := _try(walk, move, step, {})) is not None:
                if step.name not in WAYS_ON.values():
                    walk.accepted[key] = step, typed
                return True
            refusals.add(str(walk.refusal))
            told = [name for words, name in WAYS_ON.items() if words in str(refusals)]
            steps += [way_on for name in told if (way_on := walk.step(move.name, name)) not in steps]
    return False


def _try(walk, move, step, given):
    truth = TRUTHS.get((move.name, step.name), lambda record: {})(move.record)
    return walk.try_out(replace(move, step=step), walk.chance.random() < 0.7, given | truth)
