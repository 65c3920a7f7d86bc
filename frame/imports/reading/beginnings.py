"""The first rows of a file, for a preview, in little memory whatever the file holds.

A workbook's library holds all its texts and styles before it gives one row, so that is done in a process apart.
"""

import sys
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from django.conf import settings
from django.utils.translation import gettext as _

from frame.imports.reading.cells import Cell, Rows, Unreadable
from frame.imports.reading.sources import Source, is_workbook, sources
from frame.printing import progress
from frame.records.apart import TooHeavy, apart

MOST_CELLS = 50_000
"""How far the preview looks. Beyond that, the dry run names what is wrong."""
MOST_BYTES = 64 << 20
"""Of memory, for the rows that are held at once."""
BYTES_FOR_A_UNIT_OF_WORK = 10


class Beginning(NamedTuple):
    rows: list[list[Cell]]
    fault: Unreadable | None
    """What stopped the reading after those."""


class TooBulky(Unreadable):
    """No other delimiter or sheet would help."""


class Scales:
    """Adds up the memory that rows take."""

    def __init__(self) -> None:
        self.total = 0

    def has_room_for(self, row: list[Cell]) -> bool:
        self.total += sys.getsizeof(row) + sum(sys.getsizeof(str(cell)) for cell in row if cell)
        return self.total <= MOST_BYTES


def top_of(source: Source, count: int, scales: Scales) -> Beginning:
    """Return the rows among which the header is sought."""
    rows = []
    try:
        for row in islice(source.rows(), count):
            if not scales.has_room_for(row):
                raise TooBulky(
                    _("The first rows are far larger than a table's. Save only the table, as CSV.")
                )
            rows.append(row)
    except TooBulky:
        raise
    except Unreadable as fault:
        return Beginning(rows, fault)
    return Beginning(rows, None)


def beginnings(path: Path, encoding: str, top: int) -> list[Source]:
    """Like `sources`, but each ends some way after its `top` rows."""
    if not is_workbook(path):
        return [replace(each, rows=partial(_cut_short, each, top)) for each in sources(path, encoding)]
    progress.expect(_unpacked_size(path) / BYTES_FOR_A_UNIT_OF_WORK)
    return [
        Source(
            partial(_replayed, first, top, cache(partial(_apart, _longer, path, sheet, top))),
            sheet,
            counts_from_1904=from_1904,
        )
        for sheet, from_1904, first in _apart(_tops, path, top)
    ]


def _unpacked_size(path: Path) -> int:
    try:
        with zipfile.ZipFile(path) as archive:
            return sum(part.file_size for part in archive.infolist())
    except Exception:  # It is of Excel's old kind, or damaged in a way that its reader will name.
        return path.stat().st_size


def _cut_short(source: Source, top: int) -> Rows:
    scales, cells = Scales(), 0
    for index, row in enumerate(source.rows()):
        has_room = scales.has_room_for(row)
        if index >= top:
            # Twice what the preview looks at, since it reads ahead and passes over some rows.
            if not has_room or cells > 2 * MOST_CELLS:
                return
            cells += sum(map(bool, row))
        yield row


def _replayed(first: Beginning, top: int, longer: Callable[[], Beginning]) -> Rows:
    yield from map(list, first.rows)
    whole = first if len(first.rows) < top else longer()
    yield from map(list, whole.rows[len(first.rows) :])
    if whole.fault:
        raise whole.fault


def _apart(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return apart(_without_a_site, function, *arguments, seconds=120)
    except TooHeavy as ending:
        raise TooBulky(_("This workbook takes too much memory or time to open. Save it as CSV.")) from ending


def _without_a_site(function: Callable[..., Any], *arguments: Any) -> Any:
    if not settings.configured:  # Loading the site's settings and apps would take longer than the reading.
        settings.configure(USE_I18N=False)
    return function(*arguments)


def _tops(path: Path, top: int) -> list[tuple[str, bool, Beginning]]:
    scales = Scales()
    return [(each.sheet, each.counts_from_1904, top_of(each, top, scales)) for each in sources(path)]


def _longer(path: Path, sheet: str, top: int) -> Beginning:
    source, rows = next(each for each in sources(path) if each.sheet == sheet), list[list[Cell]]()
    try:
        rows.extend(_cut_short(source, top))
    except Unreadable as fault:
        return Beginning(rows, fault)
    return Beginning(rows, None)
