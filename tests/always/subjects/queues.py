"""Every open record is in the queue of someone who can act on it, and in nobody's who cannot."""

from dataclasses import replace
from functools import cache

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now

from frame.site.current import held_site
from frame.workflow.queues import Group, all_queues
from frame.workflow.workflows import Workflow
from tests.always.facts import attached, model, rows
from tests.always.walk import STEPS, Move, always

TRIES = 40
"""A form is filled in by chance, so a step that can be taken may be refused a few times."""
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


def _queued(walk):
    """Return (queue, person, record) for whatever is shown to someone as theirs to do or sign."""
    has_records = cache(lambda record_type: record_type._base_manager.exists())
    with held_site():
        return [
            (queue, user, record)
            for queue in all_queues()
            if queue.group != Group.WATCH and has_records(queue.record_type())
            for user in walk.users
            if queue.is_for(user)
            for record in queue.narrow(queue.record_type().visible_to(user), user).order_by("pk")
        ]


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
    queued = _queued(walk)
    _each_is_queued_or_waits_for_one_that_is({record for _queue, _user, record in queued})
    _each_queued_step_can_be_taken(walk, queued)


def _each_is_queued_or_waits_for_one_that_is(queued):
    for name in STEPS:
        if workflow := Workflow.find(model(name)):
            for record in rows(name, status__in=workflow.open).filter(NOT_YET.get(name, Q())):
                needs_nothing = getattr(record, "source_system", "") or _is_of_a_dead_batch(record)
                assert needs_nothing or _is_attended(record, queued, set()), (
                    f"{record!r}, {record.status}, is in none"
                )


def _each_queued_step_can_be_taken(walk, queued):
    """The step is really taken, and then undone."""
    names = {model(name): name for name in STEPS}
    for queue, user, record in queued:
        if queue.steps and type(record) in names:
            move, refusals = Move(names[type(record)], None, record, user), set()
            if not _can_take(walk, move, queue.steps, refusals):
                told = {name for words, name in WAYS_ON.items() if words in str(refusals)}
                others = [step for name, step in walk.steps if name == move.name and step.name in told]
                assert _can_take(walk, move, others, refusals), f"{user}, {queue.key}, {record}: {refusals}"


def _can_take(walk, move, steps, refusals):
    for step in steps * TRIES:
        with transaction.atomic():
            fresh = replace(move, step=step, record=rows(move.name).get(pk=move.record.pk))
            typed = walk.attempt(fresh, by_chance=walk.chance.random() < 0.7)
            transaction.set_rollback(True)
        if typed is not None:
            return True
        refusals.add(str(walk.refusal))
    return False
