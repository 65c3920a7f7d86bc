"""How the lots so far decide the severity of the next one's inspection."""

from collections.abc import Iterable
from typing import NamedTuple

from analytics.sampling.plans import NORMAL, REDUCED, TIGHTENED

STOPPED = "stopped"
ACCEPTED, MARGINAL, REJECTED = "accepted", "marginal", "rejected"
"""A marginal lot was accepted under reduced inspection, with a count between the plan's two numbers."""
FOR_REDUCED = 10
"""How many lots in a row must be accepted under normal inspection before reduced may be granted."""


class Switched(NamedTuple):
    severity: str
    accepted_in_a_row: int
    """Since that severity began."""


def switch(severity: str, lots: Iterable[tuple[str, str]]) -> Switched:
    """Follow lots, each as (the severity at which it was inspected, its outcome), from a starting `severity`.

    Only a person begins reduced inspection, or resumes once acceptance has stopped.
    """
    rejections: list[bool] = []
    run = 0
    for inspected_at, outcome in lots:
        rejections.append(outcome == REJECTED)
        # A lot that passed a milder plan says nothing for relaxing this one.
        is_strict_enough = inspected_at in (severity, TIGHTENED)
        run = run + is_strict_enough if outcome == ACCEPTED else 0
        following = severity
        if severity == NORMAL and sum(rejections[-5:]) >= 2:
            following = TIGHTENED
        elif severity == TIGHTENED and sum(rejections) >= 5:
            following = STOPPED
        elif (severity == TIGHTENED and run >= 5) or (severity == REDUCED and outcome != ACCEPTED):
            following = NORMAL
        if following != severity:
            severity, rejections, run = following, [], 0
    return Switched(severity, run)
