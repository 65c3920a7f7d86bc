"""A file's observations, waiting on disk, so that a file in any order is stored in the order of time."""

from collections.abc import Iterator
from typing import IO, Any

import numpy as np


class Spool:
    def __init__(self, file: IO[bytes], width: int) -> None:
        self.file, self.times = file, list[np.ndarray]()
        self.layout = np.dtype([("at", np.int64), ("batch_id", np.int64), ("readings", float, (width,))])

    def __len__(self) -> int:
        return sum(map(len, self.times))

    def add(self, **columns: Any) -> None:
        rows = np.empty(len(columns["at"]), self.layout)
        for name, column in columns.items():
            rows[name] = column
        self.file.write(rows.tobytes())
        self.times.append(rows["at"].copy())

    def in_order(self, at_once: int) -> Iterator[np.ndarray]:
        """Yield some rows at a time. Those of one time keep the file's order."""
        self.file.flush()
        order = np.argsort(np.concatenate(self.times), kind="stable")
        for start in range(0, len(order), at_once):
            # Mapped anew each time, so that what was read leaves this process's memory.
            yield np.asarray(np.memmap(self.file, self.layout, "r")[order[start : start + at_once]])
