import io
import time

import numpy as np
import pytest
from pydantic import ValidationError

from analytics.contract import Parameters, State


def test_a_state_comes_back_as_it_was_saved():
    arrays = {"means": np.array([[0.1, np.nan]]), "flags": np.array([True]), "none": np.empty((0, 3), "f4")}
    loaded = State.from_bytes(State({"classes": ["dobré", "不良"], "limit": 0.1 + 0.2}, arrays).to_bytes())
    assert loaded.values == {"classes": ["dobré", "不良"], "limit": 0.1 + 0.2}
    assert loaded.arrays.keys() == arrays.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(loaded.arrays[name], array, strict=True)


def test_equal_states_give_equal_bytes_in_any_order_and_at_any_time(monkeypatch):
    first = State({"a": 1, "b": 2}, {"x": np.ones(2), "y": np.zeros(2)}).to_bytes()
    monkeypatch.setattr(time, "time", lambda: 1e9)
    assert State({"b": 2, "a": 1}, {"y": np.zeros(2), "x": np.ones(2)}).to_bytes() == first


def test_objects_are_neither_saved_nor_loaded():
    objects, archive = np.array([{"a": 1}], dtype=object), io.BytesIO()
    with pytest.raises(ValueError, match="allow_pickle"):
        State({}, {"model": objects}).to_bytes()
    np.savez(archive, model=objects)
    with pytest.raises(ValueError, match="allow_pickle"):
        State.from_bytes(archive.getvalue())


@pytest.mark.parametrize("given", [{"limt": 2}, {"limit": float("nan")}, {"limit": float("inf")}])
def test_a_misspelt_or_non_finite_parameter_is_refused(given):
    class Settings(Parameters):
        limit: float = 1

    with pytest.raises(ValidationError):
        Settings(**given)
