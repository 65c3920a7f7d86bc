"""The plugin under test, and the means of holding it to a rule."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import BaseModel

from analytics.contract import Fit, Parameters, Plugin, Progress, State, UnusableData


class BrokenContract(AssertionError):
    """A plugin breaks a rule of the contract."""


@dataclass(frozen=True)
class Subject:
    plugin: type[Plugin]
    data: Any
    parameters: Parameters

    def fit(self, data: Any, progress: Progress = lambda share: None) -> Fit:
        return self.plugin.fit(data, self.parameters, 0, progress)

    @cached_property
    def fitted(self) -> Fit:
        return self.fit(deepcopy(self.data))

    def loaded(self, fit: Fit | None = None) -> Any:
        """Return the model as the host would have it: from its stored parameters and state."""
        parameters = self.plugin.parameters_model.model_validate_json(self.parameters.model_dump_json())
        model: Any = self.plugin(parameters, State.from_bytes((fit or self.fitted).state.to_bytes()))
        if encoder := getattr(self.data, "encoder", None):
            model.encoder = encoder
        return model

    def fit_or_refusal(self, data: Any, what: str) -> Fit | None:
        """Return None if the plugin refuses the data in the proper way."""
        try:
            return self.fit(data)
        except UnusableData as refusal:
            require(len(str(refusal).split()) >= 3, f"The refusal of {what} must say what is needed.")
            return None
        except Exception as error:
            raise BrokenContract(f"Given {what}, it raised {error!r} rather than UnusableData.") from error

    def require_refusal(self, data: Any, what: str) -> None:
        require(self.fit_or_refusal(data, what) is None, f"It must refuse {what}, by raising UnusableData.")


@dataclass(frozen=True)
class Kind:
    """What the suite must know about one kind of plugin."""

    example: Callable[[Any], Any]
    """Given the plugin's class, returns data to fit it on."""
    act: Callable[[Any, Any], Any]
    """Given a model and such data, returns what the model says of it."""
    checks: list[Callable[[Subject], None]]


def require(condition: Any, rule: str) -> None:
    if not condition:
        raise BrokenContract(rule)


def same(one: Any, other: Any, tolerance: float = 0) -> bool:
    """Compare data or results of any depth. NaN equals NaN."""
    one, other = _plain(one), _plain(other)
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key], tolerance) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(same(a, b, tolerance) for a, b in zip(one, other, strict=True))
    if isinstance(one, float) and isinstance(other, float):
        return one == other or bool(np.isclose(one, other, tolerance, tolerance, equal_nan=True))
    return bool(one == other)


def finite(value: Any) -> bool:
    """Say whether results hold no NaN or infinity, which JSON, and so the database, cannot store."""
    value = _plain(value)
    if isinstance(value, dict | list):
        return all(map(finite, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float) or bool(np.isfinite(value))


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return dict(value)
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, np.ndarray):
        return value.tolist()
    return list(value) if isinstance(value, tuple) else value
