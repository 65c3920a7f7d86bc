"""Goes once every app declares its steps in `hooks`."""

from typing import Any

from frame import registry
from frame.workflow.standing import links, offered_on_list
from frame.workflow.steps import CREATE, Step, revision, steps_of
from frame.workflow.workflows import Steps

__all__ = ["CREATE", "Step", "links", "offered_on_list", "register", "revision", "steps_of"]


def register(model: Any, *steps: Step) -> None:
    registry.register(Steps(model, *steps))
