"""Where the home page leads: its main buttons, and the first steps on a new installation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from frame.records.display import Link
from frame.records.models import User
from frame.records.roles import Role, Roles
from frame.registry import Hook
from frame.site.current import active
from frame.workflow.steps import step_named

STAFF = (Role.ANALYST, Role.QA)


@dataclass(frozen=True)
class HomeButton(Hook):
    """Offers a step of a list, such as `add`, at the top of the home page."""

    model: Any
    step: str


def buttons_for(user: User) -> list[Link]:
    steps = (step_named(each.model, each.step) for each in active(HomeButton.all()))
    return [Link(step.label, step.model.list_url(step.name)) for step in steps if step.admits(user)]


@dataclass(frozen=True)
class FirstStep(Hook):
    """A line of "Getting started". The guide goes once the last in order is done."""

    order: int
    title: Any
    help: Any
    roles: Roles
    is_done: Callable[[], bool]
    url: Callable[[], str]

    @property
    def who(self) -> list[Any]:
        return [role.label for role in self.roles]


def first_steps(user: User) -> list[tuple[FirstStep, bool, bool]]:
    """Return each step, whether it is done, and whether `user` can take it."""
    steps = sorted(active(FirstStep.all()), key=lambda step: step.order)
    if not any(user.has_role(*step.roles) for step in steps) or steps[-1].is_done():
        return []
    return [(step, step.is_done(), user.has_role(*step.roles)) for step in steps]
