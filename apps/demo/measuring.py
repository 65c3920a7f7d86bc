"""The true quality of the example plant's batches, and what the laboratory measures of it."""

from collections.abc import Iterator
from typing import Any

from apps.demo.plant import Plant
from apps.inspections.judging.staged import SIZES


def draw_state(
    plant: Plant, code: str, number: str, tests: list[dict[str, Any]], lot: str
) -> dict[str, float]:
    """Return how far each test of a new batch lies from its usual mean, in standard deviations."""
    random = plant.random
    state = plant.states[number] = {test["code"]: max(-2.7, min(2.7, random.gauss())) for test in tests}
    for test in state:
        state[test] += plant.shifts.get((code, test), 0)
    if lot:  # Coarse crystals and hard tablets dissolve slowly: something for the classifier to find.
        state["dissolution"] = (
            -1.5 * plant.states[lot]["particle_size"] - 1.2 * state["hardness"] + random.gauss(0, 0.6)
        )
    return state


def measured(plant: Plant, test: dict[str, Any], offset: float) -> Iterator[str]:
    if "accepted" in test:
        yield test["accepted"][0]
    if "usual" not in test:
        return
    mean, deviation = test["usual"]
    sizes = SIZES.get(test.get("rule", ""), (test.get("replicates", 1),))
    if test.get("rule") == "uniformity":
        offset /= 3
    values: list[float] = []
    for size in sizes[:2]:
        scatter = deviation * (size > 1) * (1 if "rule" in test and test["rule"] != "mean" else 0.2)
        values += [
            plant.random.gauss(mean + offset * deviation, scatter) for _unit in range(size - len(values))
        ]
        if "q" not in test or round(min(values)) >= int(test["q"]) + 5:
            break
    for value in values:
        yield "<LOQ" if value < float(test.get("loq", "-inf")) else f"{value:.{test['decimals']}f}"
