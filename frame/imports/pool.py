"""Finding a record that contradicts none of some values, without looking at every record."""

from collections import OrderedDict, defaultdict
from collections.abc import Collection, Hashable
from itertools import chain
from typing import Generic, TypeVar

Fields = dict[str, Hashable]
Record = TypeVar("Record", bound=Hashable)
_FEW = 8


class Pool(Generic[Record]):
    """Records with their known fields. A field that a record lacks agrees with any value."""

    def __init__(self) -> None:
        # A plain dict is slow to find its first key once many have been taken from its front.
        self.records: OrderedDict[Record, Fields] = OrderedDict()
        self.indexes: dict[str, dict[Hashable, OrderedDict[Record, None]]] = {}

    def add(self, record: Record, fields: Fields) -> None:
        self.records[record] = fields
        self.indexes.clear()

    def discard(self, record: Record) -> None:
        if (fields := self.records.pop(record, None)) is not None:
            for name, index in self.indexes.items():
                del index[fields.get(name)][record]

    def find(self, wanted: Fields) -> Record | None:
        """Search among the records that the most telling field leaves."""
        groups: list[Collection[Record]] = [self.records]
        for name, value in wanted.items():
            if sum(map(len, groups)) <= _FEW:
                break
            index = self._index(name)
            agreeing: list[Collection[Record]] = [index.get(value, ()), index.get(None, ())]
            groups = min(groups, agreeing, key=lambda each: sum(map(len, each)))
        for record in chain(*groups):
            fields = self.records[record]
            if all(fields.get(name, value) == value for name, value in wanted.items()):
                return record
        return None

    def _index(self, name: str) -> dict[Hashable, OrderedDict[Record, None]]:
        if name not in self.indexes:
            self.indexes[name] = defaultdict(OrderedDict)
            for record, fields in self.records.items():
                self.indexes[name][fields.get(name)][record] = None
        return self.indexes[name]
