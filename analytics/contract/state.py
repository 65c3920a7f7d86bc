"""What a fitted model remembers: JSON and named arrays, never a pickle."""

import io
import json
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

_VALUES = "__values__"


@dataclass(frozen=True)
class State:
    values: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)

    def to_bytes(self) -> bytes:
        """Return an `.npz` archive. Equal states give equal bytes."""
        values = np.frombuffer(json.dumps(self.values, sort_keys=True).encode(), dtype=np.uint8)
        archive = io.BytesIO()
        np.savez(archive, allow_pickle=False, **{_VALUES: values}, **dict(sorted(self.arrays.items())))
        return archive.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            arrays = dict(archive)
        return cls(json.loads(arrays.pop(_VALUES).tobytes()), arrays)
