"""Simulated batches of each behaviour. Every one has three variables, with noise of σ = 1."""

import numpy as np


def steady(rng, points=120):
    return 50 + rng.normal(size=(points, 3))


def set_points(rng, points=120):
    return steady(rng, points) + rng.normal(0, 10, 3)


def machine(rng, points=120):
    """The second variable spikes as the batch ends, and the third is a setting that is adjusted once."""
    values = set_points(rng, points)
    values[-6:, 1] += np.arange(6) * 8
    values[:, 2] = rng.integers(40, 60) + (np.arange(points) > rng.integers(points))
    return values


def course(rng, points=None):
    """A dryer: it heats, holds and cools while the moisture falls. The air flow is level."""
    done = np.linspace(0, 1, points or rng.integers(100, 150))
    shapes = [np.interp(done, [0, 0.3, 0.8, 1], [20, 80, 80, 30]), 100 * (1 - done), 0 * done]
    return np.column_stack(shapes) + steady(rng, len(done))


def labelled(batches):
    labels = [f"B{number}" for number, batch in enumerate(batches) for _ in batch]
    return {"X": np.vstack(batches), "batches": labels}
