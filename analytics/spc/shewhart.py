"""Judges plotted points by their limits and the chosen Nelson rules."""

from typing import Self

import numpy as np
from pydantic import model_validator

from analytics.monitoring.multivariable import Arrays
from analytics.spc.chart import Plotted, WantedArl0, Width
from analytics.spc.nelson import LONGEST_SPAN, RULES, NelsonRules, breaks_pattern


class ShewhartParameters(NelsonRules):
    width: Width = 3
    arl0: WantedArl0 = None

    @model_validator(mode="after")
    def _can_alarm(self) -> Self:
        if not self.rules:
            raise ValueError("Choose at least one Nelson rule, or the chart can never alarm.")
        return self


def judge(
    statistic: np.ndarray,
    z: np.ndarray,
    limits: tuple[np.ndarray | float, np.ndarray | float],
    rules: list[int],
    memory: Arrays,
) -> Plotted:
    """`z` is the statistic in σ from the centre. Where several rules fire, the lowest is the cause."""
    lower, upper = limits
    recent = np.append(memory.get("z", []), z)
    first = len(recent) - len(z)
    causes, run_length, deviation = np.full(len(z), "", dtype=object), np.zeros(len(z), dtype=int), z
    for rule in reversed(rules):
        fired = (
            (statistic > upper) | (statistic < lower) if rule == 1 else breaks_pattern(rule, recent)[first:]
        )
        span, wording = RULES[rule]
        causes[fired], run_length[fired] = f"{wording} (Nelson rule {rule})", span
        # A trend's direction is its slope's, whichever side of the centre it has reached.
        direction = recent - np.roll(recent, span - 1) if rule == 3 else recent
        deviation = np.where(fired, direction[first:], deviation)
    run_length = np.minimum(run_length, np.arange(first, len(recent)) + 1)
    return Plotted(statistic, upper, lower, deviation, run_length, causes, {"z": recent[-LONGEST_SPAN:]})
