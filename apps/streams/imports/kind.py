"""Importing observations: a row for each time, and a column for each variable."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from analytics.monitoring.series import LARGEST
from apps.products.imports.counts import BATCHES_ADDED
from apps.products.models import Batch, Product
from apps.products.services.batches import find_batches, register_batches
from apps.streams.imports import tags
from apps.streams.imports.counts import (
    STREAMS_ADDED,
)
from apps.streams.imports.spool import Spool
from apps.streams.imports.storing import rehearsal, store_file
from apps.streams.imports.variables import check_variables, type_of, variables_for
from apps.streams.models import Stream, Variable
from apps.streams.services.streams import create_stream
from apps.streams.storage.copying import as_micros
from apps.streams.storage.rows import Rows
from apps.streams.submissions import Coder, number_of, time_of
from frame.imports.kinds import Chunk, Chunks, Column, Job, Kind, Row, Type
from frame.imports.models import IMPORTERS
from frame.imports.services.running import wait_for_others
from frame.records.forms import ListField, StepForm
from frame.records.refusals import Refused

STEP_READINGS = 500_000
Places = list[tuple[int, list[int] | None]]
"""For each column of values: its variable's position, and the stored code of each of a category's texts."""
COLUMNS = [
    Column("stream", required=True, help=_("Its code. Usually a constant for the whole file.")),
    Column(
        "time",
        Type.TIME,
        ["timestamp", "date", "datetime", "at", "measured at", "observed at"],
        required=True,
    ),
    Column(
        "batch",
        aliases=["batch number", "batch no", "lot", "lot number", "lot no"],
        help=_("Its number, or PRODUCT:NUMBER."),
    ),
    Column("product", help=_("The batches' product, unless it is the stream's own.")),
    Column(
        "tag",
        aliases=[
            "tag name",
            "variable",
            "point",
            "point name",
            "parameter",
            "signal",
            "sensor",
            "channel",
            "item",
            "name",
        ],
        only_with=["tag", "value"],
        is_from_list=True,
        help=_("A variable's name, with one row for each value."),
    ),
    Column("value", Type.DECIMAL_TEXT, ["reading", "val"], only_with=["tag", "value"]),
    Column("unit", aliases=["units", "uom", "eng units"], only_with=["tag", "value"], is_from_list=True),
    Column(
        "quality",
        aliases=["status"],
        only_with=["tag", "value"],
        is_from_list=True,
        help=_("good or bad. A bad value is no value."),
    ),
]


class Options(StepForm):
    add_variables = forms.BooleanField(
        label=_("Add an unknown stream and unknown variables"),
        required=False,
        help_text=_(
            "Otherwise they are taken for mistakes. A stream without variables always takes the file's."
        ),
    )
    categories = ListField(
        forms.CharField(max_length=100),
        label=_("New variables that are categories"),
        required=False,
        help_text=_("Their columns, one to a line. Every other new variable is a number."),
    )
    register_batches = forms.BooleanField(
        label=_("Register unknown batches"),
        required=False,
        help_text=_(
            "Otherwise an unknown batch is taken for a mistake. History always registers its batches."
        ),
    )


def _has_values(job: Job) -> bool:
    if "tag" in job.headers:
        tags.refuse_further(job)
        return not job.further
    if not job.further:
        job.refuse(None, "", _("The file has no column of values."))
    return bool(job.further)


def check(job: Job, rows: list[Row]) -> None:
    if _has_values(job) and rows:
        names = dict.fromkeys(job.further, 0)
        if "tag" in job.headers:
            tags.note_tags(job, rows, names)
        check_variables(job, _stream_named(job, rows[0].values["stream"]), list(names))


def load(job: Job, chunks: Chunks) -> None:
    if not _has_values(job):
        return
    loader = None
    with TemporaryFile() as file:
        for chunk in tags.by_time(job, chunks) if "tag" in job.headers else chunks.by_column:
            codes = chunk.column("stream")
            loader = loader or Loader(job, _stream(job, codes[0]), file)
            if not loader.variables:
                return
            for code in dict.fromkeys(codes):
                if code.upper() != loader.stream.code.upper():
                    job.refuse(
                        chunk.lines[codes.index(code)], "stream", _("A file holds one stream. Split it.")
                    )
                    return
            loader.take(chunk)
        if loader and not job.problems:
            loader.finish()


def _stream_named(job: Job, code: str) -> Stream | None:
    stream = Stream.objects.filter(code__iexact=code).first()
    if not (stream or job.options["add_variables"]):
        raise Refused(
            {"stream": _("There is no stream “%(code)s”. Add it, or let the import do so.") % {"code": code}}
        )
    return stream


def _stream(job: Job, code: str) -> Stream:
    wait_for_others(f"stream {code.upper()}")
    if stream := _stream_named(job, code):
        return stream
    job.count(STREAMS_ADDED)
    return create_stream(job.user, code=code, name=code, silent_minutes=None)


class Loader:
    """Checks and spools all of the rows, then stores them."""

    def __init__(self, job: Job, stream: Stream, file: IO[bytes]) -> None:
        self.job, self.stream, self.now = job, stream, timezone.now()
        with rehearsal(job):  # Adding a variable locks the stream, so that is left to the end.
            self.variables = variables_for(job, stream, job.further)
            self.width = stream.variables.count()
        self.coders = {each: Coder(each) for each in self.variables if each.is_category}
        self.batches: dict[tuple[Any, Any], int] = {}
        self.spool = Spool(file, self.width)

    def _each(self, chunk: Chunk, column: str, cells: Sequence[Any], read: Any) -> list[Any]:
        """Read a column, and each of its values once. A cell at fault is reported, and gives 0."""
        values, causes = dict.fromkeys(cells, 0), {}
        for cell in values:
            try:
                values[cell] = read(cell)
            except Refused as refusal:
                causes[cell] = " ".join(refusal.messages)
        for line, cell in zip(chunk.lines, cells, strict=True) if causes else ():
            if cell in causes:
                # An unknown batch is reported once.
                self.job.refuse(line, column, causes.pop(cell) if column == "batch" else causes[cell])
        return list(map(values.__getitem__, cells))

    def _numbers(self, chunk: Chunk, column: str, cells: Sequence[Any]) -> Any:
        numbers = np.array(cells, float)
        return self._each(chunk, column, cells, number_of) if (abs(numbers) >= LARGEST).any() else numbers

    def _times(self, chunk: Chunk) -> list[int]:
        times, read = chunk.column("time"), partial(time_of, now=self.now)
        with suppress(Refused):
            read(min(times)), read(max(times))  # What lies between two possible times is possible.
            return list(map(as_micros, times))
        return self._each(chunk, "time", times, read)

    def take(self, chunk: Chunk) -> None:
        readings = np.full((len(chunk.lines), self.width), np.nan)
        for name, variable, cells in zip(self.job.further, self.variables, chunk.further, strict=True):
            readings[:, variable.position] = (
                self._each(chunk, name, cells, self.coders[variable])
                if variable.is_category
                else self._numbers(chunk, name, cells)
            )
        times = self._times(chunk)
        names = list(zip(chunk.column("product"), chunk.column("batch"), strict=True))
        batches = self._each(chunk, "batch", names, self._batch_id)
        self.spool.add(at=times, batch_id=batches, readings=readings)

    def _batch_id(self, names: tuple[Any, Any]) -> int:
        if names[1] and names not in self.batches:
            self.batches[names] = 0  # So that an unknown batch is reported once.
            self.batches[names] = self._batch(*names).pk
        return self.batches.get(names, 0)

    def _batch(self, product_code: str | None, number: str) -> Batch:
        job, product = self.job, self.stream.product
        if product_code and not (product := Product.objects.filter(code__iexact=product_code).first()):
            raise Refused(_("There is no product “%(code)s”.") % {"code": product_code})
        may_register = job.is_history or job.options["register_batches"]
        if product and ":" not in number and (may_register or product_code):
            if batch := Batch.objects.filter(code=Batch.code_for(product.code, number)).first():
                return batch
            if may_register:
                job.count(BATCHES_ADDED)
                new = Batch(product=product, number=number, source_system=job.history_from)
                return register_batches(job.user, batches=[new]).popitem()[1]
            number = f"{product.code}:{number}"
        try:
            return find_batches([number], product.code if product else "")[0]
        except Refused as refusal:
            advice = (
                _("To register it, name the product.")
                if may_register
                else _("Register it first, or let the import do so.")
            )
            raise Refused([refusal, advice] if refusal.code == "unknown" else refusal) from refusal

    def finish(self) -> None:
        is_long = len(self.spool) > self.step and not self.job.counts[STREAMS_ADDED.key]
        store_file(self.job, self.stream, self._prepare, self._steps, is_long)

    @property
    def step(self) -> int:
        return STEP_READINGS // max(self.width, 10)

    def _prepare(self) -> Places:
        variables = variables_for(self.job, self.stream, self.job.further)
        if [each.kind for each in variables] != [each.kind for each in self.variables]:
            raise Refused(_("The stream's variables changed while the file was read. Try again."))
        return [
            (variable.position, _stored_codes(variable, self.coders[read]) if read in self.coders else None)
            for read, variable in zip(self.variables, variables, strict=True)
        ]

    def _steps(self, places: Places) -> Iterator[Rows]:
        positions, read = (
            [position for position, _codes in places],
            [each.position for each in self.variables],
        )
        width = max(self.stream.variables.count(), max(positions) + 1)
        for some in self.spool.in_order(self.step):
            readings = np.full((len(some["at"]), width), np.nan)
            readings[:, positions] = some["readings"][:, read]
            for position, codes in places:
                if codes:
                    column = readings[:, position]
                    is_given = ~np.isnan(column)
                    column[is_given] = np.array(codes)[column[is_given].astype(int)]
            yield Rows.of(some["at"], readings, some["batch_id"], self.job.is_history)


def _stored_codes(variable: Variable, coder: Coder) -> list[Any]:
    """Store the file's categories, and return each one's code. A sender may have added others meanwhile."""
    latest = Coder(variable)
    codes = [latest(text) for text in coder.codes]
    latest.save()
    return codes


OBSERVATION_FILES = Kind(
    "observations",
    _("Observations"),
    IMPORTERS,
    COLUMNS,
    load,
    Options,
    Column("variable", Type.NUMBER, help=_("One of the stream's variables, by its name.")),
    help=_(
        "One row for each time, with a column for each variable; or one row for each time, tag and value. "
        "History is charted and raises no alarm."
    ),
    further_type=type_of,
    check=check,
)
