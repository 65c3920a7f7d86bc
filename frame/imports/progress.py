"""How far a running import is."""

from frame.records import progress

PHASES = {"survey": (0, 0), "read": (10, 20), "load": (30, 70)}
"""The percentage at which each phase starts, and how many it takes."""


def report(pk: int, phase: str, done: int, total: int) -> None:
    start, share = PHASES[phase]
    progress.report(f"import {pk}", start + share * done // max(total, 1))


def percent_done(pk: int) -> int:
    return progress.percent_done(f"import {pk}")
