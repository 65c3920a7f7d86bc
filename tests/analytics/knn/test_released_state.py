"""`released/` holds a state that 0.1.0 fitted on generated cases, and the answers that 0.1.0 gave with it."""

import gzip
import json
from pathlib import Path

import pytest

from analytics.contract import State
from analytics.knn.plugin import IterativeKNNAdvisor

RELEASED = Path(__file__).parent / "released"


def test_a_state_of_the_first_release_gives_the_same_answers():
    state = State.from_bytes(gzip.decompress((RELEASED / "state.npz.gz").read_bytes()))
    model = IterativeKNNAdvisor(IterativeKNNAdvisor.parameters_model(), state)
    for asked in map(json.loads, (RELEASED / "answers.jsonl").read_text().splitlines()):
        advice = model.advise(asked["case"], asked["confirmed"])
        for target, then in asked["answers"].items():
            now = advice.targets[target]
            assert dict(now.ranked) == pytest.approx(dict(then["ranked"]), abs=1e-4)
            assert (now.ranked[0][0], now.recommended) == (then["ranked"][0][0], then["recommended"])
            assert [each.id for each in now.neighbours] == then["neighbours"]
