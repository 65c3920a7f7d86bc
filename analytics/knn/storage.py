"""A fitted estimator as JSON and named arrays, and back."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from scipy import sparse

from analytics.contract import State
from analytics.knn.answers import Answers
from analytics.knn.estimator import IterativeKNN
from analytics.knn.history import History
from analytics.knn.index import ViewIndex
from analytics.knn.meaning import MeaningIndex
from analytics.knn.names import LabelNames
from analytics.knn.remedies import Remedies
from analytics.knn.scores import ClassScores
from analytics.knn.target import Target
from analytics.knn.views import View

_PARTS = {
    part.__name__: part
    for part in (Answers, ClassScores, History, LabelNames, MeaningIndex, Remedies, Target, View, ViewIndex)
}


def to_state(knn: IterativeKNN) -> State:
    arrays: dict[str, np.ndarray] = {}

    def pack(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            name = str(len(arrays))
            arrays[name] = value
            return {"array": name}
        if isinstance(value, sparse.csc_array):
            return {"sparse": pack([value.data, value.indices, value.indptr]), "shape": list(value.shape)}
        if is_dataclass(value):
            packed = {field.name: pack(getattr(value, field.name)) for field in fields(value)}
            return {"part": type(value).__name__, "fields": packed}
        return [pack(each) for each in value] if isinstance(value, list | tuple) else value

    values = {
        "parameters": knn.get_params() | {"encoder": None},
        "encoder": knn.encoder_ and knn.encoder_.sha256,
        "names": pack([(name, each) for name, each in knn.names_.items() if name not in knn.targets_]),
        "remedies": pack(knn.remedies_),
        "history": pack(knn.history_),
        "targets": pack(list(knn.targets_.items())),
    }
    return State(values, arrays)


def from_state(state: State) -> IterativeKNN:
    """The result has no `encoder_`: the state holds only its hash. One of 0.1.0 has no names or remedies."""

    def unpack(value: Any) -> Any:
        match value:
            case {"array": name}:
                return state.arrays[name]
            case {"sparse": entries, "shape": shape}:
                return sparse.csc_array(tuple(unpack(entries)), shape=tuple(shape))
            case {"part": part, "fields": packed}:
                return _PARTS[part](**{name: unpack(each) for name, each in packed.items()})
            case list():
                return [unpack(each) for each in value]
        return value

    knn = IterativeKNN(**state.values["parameters"])
    knn.history_ = unpack(state.values["history"])
    knn.targets_ = dict(unpack(state.values["targets"]))
    knn.names_ = dict(unpack(state.values.get("names", [])))
    knn.remedies_ = unpack(state.values.get("remedies"))
    knn.encoder_ = None
    return knn
