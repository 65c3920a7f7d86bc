"""Nelson's eight tests for special causes."""

from typing import Any

import numpy as np
from pydantic import Field

from analytics.contract import Parameters

RULES = {
    1: (1, "A point beyond a control limit"),
    2: (9, "Nine points in a row on one side of the centre"),
    3: (6, "Six points in a row rising, or falling"),
    4: (14, "Fourteen points in a row alternating up and down"),
    5: (3, "Two of three points beyond 2σ on one side"),
    6: (5, "Four of five points beyond 1σ on one side"),
    7: (15, "Fifteen points in a row within 1σ"),
    8: (8, "Eight points in a row beyond 1σ, on both sides"),
}
"""Each rule's span in points, and its wording."""
LONGEST_SPAN = max(span for span, _ in RULES.values())


def _switch(rule: int) -> Any:
    return Field(rule == 1, title=f"Nelson rule {rule}", description=f"{RULES[rule][1]}.")


class NelsonRules(Parameters):
    rule_1: bool = _switch(1)
    rule_2: bool = _switch(2)
    rule_3: bool = _switch(3)
    rule_4: bool = _switch(4)
    rule_5: bool = _switch(5)
    rule_6: bool = _switch(6)
    rule_7: bool = _switch(7)
    rule_8: bool = _switch(8)

    @property
    def rules(self) -> list[int]:
        return [rule for rule in RULES if getattr(self, f"rule_{rule}")]


def _at_least(count: int, span: int, flags: np.ndarray) -> np.ndarray:
    """Where a flagged point makes `count` flagged ones among the last `span`."""
    return flags & (np.convolve(flags, np.ones(span, dtype=int))[: len(flags)] >= count)


def _on_one_side(count: int, span: int, values: np.ndarray, beyond: float) -> np.ndarray:
    return _at_least(count, span, values > beyond) | _at_least(count, span, values < -beyond)


def breaks_pattern(rule: int, z: np.ndarray) -> np.ndarray:
    """Where a point completes the pattern of one of rules 2 to 8. `z` is in σ from the centre."""
    steps = np.sign(np.diff(z, prepend=z[0]))
    match rule:
        case 2:
            return _on_one_side(9, 9, z, 0)
        case 3:
            return _on_one_side(5, 5, steps, 0)
        case 4:
            return _at_least(12, 12, steps * np.append(0, steps[:-1]) < 0)
        case 5:
            return _on_one_side(2, 3, z, 2)
        case 6:
            return _on_one_side(4, 5, z, 1)
        case 7:
            return _at_least(15, 15, np.abs(z) < 1)
        case 8:
            return _at_least(8, 8, np.abs(z) > 1) & ~_on_one_side(8, 8, z, 1)
    raise ValueError(f"Nelson's patterns are rules 2 to 8, not {rule}.")
