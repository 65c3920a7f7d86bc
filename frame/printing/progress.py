"""How far the making of a document is, and how much work it has been so far."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from math import inf
from typing import TypeVar

Part = TypeVar("Part")


class TooLong(Exception):
    """The document is more work than the watcher allowed."""


@dataclass
class _Watcher:
    tell: Callable[[float], object]
    work_left: float
    start: float = 0
    width: float = 1
    """The share of the whole that the present part stands for."""


_watcher: ContextVar[_Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watched(tell: Callable[[float], object] = lambda share: None, most_work: float = inf) -> Iterator[None]:
    """Call `tell` with each share that is done, from 0 to 1, and raise `TooLong` rather than pass `most_work`."""
    reset = _watcher.set(_Watcher(tell, most_work))
    try:
        yield
    finally:
        _watcher.reset(reset)


def expect(work: float) -> None:
    """Announce some work before doing it. One unit is about what a character takes to typeset."""
    if watcher := _watcher.get():
        watcher.work_left -= work
        if watcher.work_left < 0:
            raise TooLong


@contextmanager
def share(start: float, end: float) -> Iterator[None]:
    """Have the block stand for this stretch of the present part."""
    if not (watcher := _watcher.get()):
        yield
        return
    outer = watcher.start, watcher.width
    watcher.start, watcher.width = outer[0] + start * outer[1], (end - start) * outer[1]
    watcher.tell(watcher.start)
    try:
        yield
    finally:
        watcher.start, watcher.width = outer


def through(parts: Collection[Part]) -> Iterator[Part]:
    """Yield the parts, each of which stands for an equal share of the work."""
    for place, part in enumerate(parts):
        with share(place / len(parts), (place + 1) / len(parts)):
            yield part


def counted(rows: Iterable[Part], count: int, work_of_each: float) -> Iterator[Part]:
    """Like `through`, for rows that are too many to hold. Their work is announced before the first is read."""
    expect(count * work_of_each)
    watcher = _watcher.get()
    for place, row in enumerate(rows):
        if watcher and place % 1000 == 0:
            watcher.tell(watcher.start + watcher.width * place / max(count, place + 1))
        yield row
