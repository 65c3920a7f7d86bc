"""Where one record stands: the steps that a person is offered, and what is needed next."""

from dataclasses import dataclass, replace
from typing import Any

from frame.records.display import Link
from frame.records.models import Listed, User
from frame.workflow.conditions import Findings, Obstacle
from frame.workflow.steps import CREATE, Step, steps_of
from frame.workflow.workflows import Workflow


@dataclass(frozen=True)
class Offer:
    step: Step
    url: str
    is_primary: bool


class Standing:
    def __init__(self, record: Any, user: User) -> None:
        self.record, self.user = record, user
        self.workflow = Workflow.find(type(record))
        self.steps = [step for step in steps_of(type(record)) if step.on_record and step.starts_from(record)]
        self.is_open = bool(self.workflow and record.status in self.workflow.open)
        asked = [*self.workflow.also_needed] if self.workflow and self.is_open else []
        for step in self.steps:
            if step.is_for(user, record):
                asked += [*step.only_if, *step.barred]
            if step.prompt:
                asked += [*step.only_if, *step.due_if, *step.all_needs]
        self.findings = Findings(record, user, asked)

    @classmethod
    def for_page(cls, record: Listed, user: User) -> "Standing":
        """Work it out once for all parts of a page. No decision may rest on it, as it is never renewed."""
        known = vars(record).get("_standing")
        if known is None or known.user != user:
            known = vars(record)["_standing"] = cls(record, user)
        return known

    def offers(self, *names: str) -> list[Offer]:
        """Return the steps that the person is offered, or of those only the named ones."""
        return [
            Offer(step, self.record.url(step.name), self._is_primary(step))
            for step in self.steps
            if (step.name in names or not names)
            and step.is_for(self.user, self.record)
            and self.findings.are_met([*step.only_if, *step.barred])
        ]

    def _is_primary(self, step: Step) -> bool:
        if step.prompt:
            return self.findings.are_met([*step.due_if, *step.all_needs])
        return step.primary(self.record) if callable(step.primary) else step.primary

    def needed_next(self) -> list[Obstacle]:
        """Return the prompt of each step that is due, or else what it still needs."""
        needed = []
        for step in self.steps:
            if step.prompt and self.findings.are_met([*step.only_if, *step.due_if]):
                owner = step.queue and step.queue.mine and self.record.owner
                missing = self.findings.obstacles(step.all_needs) or [Obstacle(step.prompt)]
                needed += [replace(each, who=each.who or owner or step.takers) for each in missing]
        if self.workflow and self.is_open:
            needed += self.findings.obstacles(self.workflow.also_needed)
        return list({str(each): each for each in needed}.values())


def offered_on_list(model: type[Listed], user: User) -> list[Offer]:
    return [
        Offer(step, model.list_url(step.name), step.name == CREATE or bool(step.primary))
        for step in steps_of(model)
        if not step.on_record and not step.in_panel and step.admits(user)
    ]


def links(record: Listed, user: User, *names: str) -> list[Link]:
    """Return links to those of the named steps that `user` is offered, for a panel."""
    offers = Standing.for_page(record, user).offers(*names) if names else []
    return [Link(offer.step.label, offer.url) for offer in offers]
