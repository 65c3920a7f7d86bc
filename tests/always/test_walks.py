"""`make walk` goes on for longer. A broken rule tells its story and seed, and `make walk SEEDS=17-17` repeats it."""

import fcntl
import json
import os
import traceback

import pytest

from harness.fixtures.lab import Lab
from tests.always import subjects
from tests.always.declaring import RULES, Move, driven_steps, load_subjects, title_of, undriven_steps
from tests.always.walk import walk_from

load_subjects()
FIRST, LAST = map(int, os.environ.get("WALK_SEEDS", "100-111").split("-"))
SEEDS, ENOUGH_FOR_EVERY_STEP = range(FIRST, LAST + 1), 100
WITNESSES = {
    "What is released has passed": {"a release"},
    "No one person ends a failure": {"a failure that two people ended"},
    "What is said agrees with the records": {"a certificate"},
    "A signature covers what was seen": {"a stale page that was refused"},
    "A mistake has a way back": {"a way back", "a value that could be corrected"},
    "Open work is in a queue": {"a queued step that could be taken"},
    "Someone is told of a broken check": {"a broken check of which someone was told"},
}
"""A rule also holds where there is nothing to check. These states show that there was something."""


def unchecked(reached):
    return [rule for rule, states in WITNESSES.items() if not states <= reached]


def test_every_step_of_these_records_has_a_driver():
    assert undriven_steps() == []


def an_ordinary_day(walk):
    """Any change to a form changes where a seed leads, so short walks cannot leave these states to chance."""
    lab, batch = Lab(walk.people), subjects.market.a_batch_of_capsules(walk)
    lab.fill(batch, assay="80.0")
    (failure,) = lab.failures(batch)
    lab.check(failure, "The wrong flask.")
    walk.do("LabInvestigation", failure, "invalidate")
    card = lab.fill(batch, assay="99.9")
    review = Move("InspectionCard", walk.step("InspectionCard", "review"), card, walk.people.qa2)
    subjects.signatures.open_page(walk, review)
    walk.do("Result", card.results.latest("pk"), "correct", value="99.0")
    subjects.signatures.they_come_back_and_sign(walk)
    walk.do("InspectionCard", card, "review")
    walk.do("Batch", batch, "release", "issue-certificate")
    subjects.outages.the_check_of_limits_breaks(walk)
    walk.do("Batch", batch, "hold")


def test_the_rules_hold_on_short_walks(db):
    walks = [walk_from(0, 60, lead_in=an_ordinary_day), walk_from(1, 60), walk_from(2, 60)]
    assert unchecked({state for walk in walks for state in walk.reached}) == []


@pytest.fixture
def outcome_of(db, tmp_path_factory, worker_id):
    """Each seed is walked once in a run, by whichever process asks for it first."""
    own = tmp_path_factory.getbasetemp()
    folder = own if worker_id == "master" else own.parent

    def outcome(seed):
        with (folder / f"walk-{seed}.json").open("a+") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if not file.seek(0, os.SEEK_END):
                json.dump(_walked(seed), file)
            file.seek(0)
            return json.load(file)

    return outcome


def _walked(seed):
    try:
        walk = walk_from(seed, 120)
    except Exception:
        return {"fault": traceback.format_exc()}
    if walk.cut_short:
        print(f"\nSeed {seed}. {walk.cut_short}")
    return {"taken": list(walk.taken), "reached": list(walk.reached), "checked": list(walk.checked)}


@pytest.mark.long
@pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=pytest.mark.xdist_group(f"walk-{seed}")) for seed in SEEDS]
)
def test_the_rules_hold_on_long_walks(seed, outcome_of):
    if fault := outcome_of(seed).get("fault"):
        pytest.fail(fault, pytrace=False)


@pytest.mark.long
@pytest.mark.xdist_group("walks-together")
@pytest.mark.skipif(len(SEEDS) < 12, reason="A few walks cannot be expected to go everywhere.")
def test_together_the_long_walks_take_every_step_and_try_every_rule(outcome_of):
    """Fewer walks than `make walk` has must take two thirds of the steps. The short walks try every rule."""
    outcomes = [outcome_of(seed) for seed in SEEDS]
    taken, reached, checked = (
        {each for outcome in outcomes for each in outcome.get(kind, [])}
        for kind in ("taken", "reached", "checked")
    )
    untaken = sorted(driven_steps() - taken)
    untried = sorted({title_of(rule, after) for rule, after, _every in RULES} - checked)
    print(f"\nOf {len(driven_steps())} steps, never taken: {untaken}\nReached: {sorted(reached)}")
    if len(SEEDS) >= ENOUGH_FOR_EVERY_STEP:
        assert (untaken, untried, unchecked(reached)) == ([], [], [])
    assert len(untaken) < len(driven_steps()) / 3
