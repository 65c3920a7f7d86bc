"""`make walk` goes on for longer. A broken rule tells its story and seed, and `make walk SEEDS=17-17` repeats it."""

import os

import pytest

from tests.always.walk import STEPS, load_subjects, undriven_steps, walk_through

load_subjects()
MOVES = 120


def test_every_step_of_these_records_has_a_driver():
    assert undriven_steps() == []


def test_the_rules_hold_on_short_walks(db):
    _taken, reached = walk_through(range(3), 60)
    assert {"a release", "a certificate"} <= reached


@pytest.mark.long
def test_the_rules_hold_on_long_walks(db):
    first, last = map(int, os.environ.get("WALK_SEEDS", "100-111").split("-"))
    taken, reached = walk_through(range(first, last + 1), MOVES)
    driven = {
        f"{name}.{step}" for name, weights in STEPS.items() for step, weight in weights.items() if weight
    }
    print(f"\n{taken.total()} steps. Never taken: {sorted(driven - set(taken))}\nReached: {sorted(reached)}")
    assert first == last or len(driven & set(taken)) > len(driven) * 2 / 3
