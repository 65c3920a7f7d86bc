"""A record type's steps, and the statuses through which they move it."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from typing import Any

from django.db.models import Q

from frame.notifications.outgoing import publish
from frame.records.models import Listed, User
from frame.records.models.outgoing import EventKind
from frame.registry import Hook, register
from frame.workflow.conditions import Condition
from frame.workflow.steps import Step


class Steps(Hook):
    """Adds steps to any model, a lower app's too."""

    def __init__(self, model: type[Listed], *steps: Step) -> None:
        self.model: Any = model
        self.steps = [step.of(model) for step in steps]

    def install(self) -> None:
        register(*self.steps)


class Workflow(Steps):
    """Declares a model whose `status` moves only as its steps say. Postgres refuses any other move.

    `open` are the statuses in which someone still has work to do, on the records that match `counts`.
    `automatic` are the moves, as (source, target),
    that happen without a step of this record. `also_needed` adds to "Needed next" while the record is open.
    `stages` are the statuses of its usual course, which its page shows as a strip.
    `event` is published with `facts(record)` whenever a step creates the record or moves it.
    """

    def __init__(
        self,
        model: type[Listed],
        *steps: Step,
        open: Collection[str],
        counts: Q | None = None,
        stages: Sequence[str] = (),
        automatic: Iterable[tuple[str, str]] = (),
        also_needed: Sequence[Condition] = (),
        event: EventKind | None = None,
        facts: Callable[[Any], dict[str, Any]] | None = None,
    ) -> None:
        super().__init__(model, *steps)
        self.open, self.automatic, self.also_needed = list(open), list(automatic), also_needed
        self.counts, self.stages, self.event = counts or Q(), stages, event
        self.facts = facts or (lambda record: {record.code_field: getattr(record, record.code_field)})

    @property
    def identity(self) -> Hashable:
        return self.model

    def faults(self) -> Iterator[str]:
        statuses = {value for value, _label in self.model._meta.get_field("status").flatchoices}
        if unknown := {*self.open, *(status for move in self.moves() for status in move)} - statuses:
            yield f"The workflow of {self.model._meta.label} names statuses that it lacks: {sorted(unknown)}."

    @property
    def is_open(self) -> Q:
        return Q(self.counts, status__in=self.open)

    def moves(self) -> set[tuple[str, str]]:
        """Return every (source, target) that may happen, by the steps that other apps add too."""
        steps = (step for step in Step.all() if step.model is self.model)
        declared = (
            (source, target)
            for step in steps
            for source in step.source
            for target in step.targets_from(source)
        )
        return {(str(source), str(target)) for source, target in (*declared, *self.automatic)}

    def announce(self, records: Iterable[Any], previous: str | None) -> None:
        """Publish the event. Call it for records that were created or moved without a step of their own."""
        if self.event:
            publish(
                self.event,
                (self.facts(each) | {"status": each.status, "previous_status": previous} for each in records),
            )


def announce_move(step: Step, user: User, record: Any, before: str) -> None:
    if (workflow := Workflow.find(step.model)) and record.status != before:
        workflow.announce([record], before or None)
