"""Importing observations: a row for each time, and a column for each variable."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
from django import forms
from django.db import connection
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.files.kinds import Column, Job, Kind, Row, Type, header_key, register
from apps.files.models import IMPORTERS
from apps.files.reading.units import unit_in, without_unit
from apps.products.imports.counts import BATCHES_ADDED
from apps.products.models import Batch, Product
from apps.products.services.batches import find_batches, register_batches
from apps.records.forms import ListField, StepForm
from apps.records.notation.units import check_unit, one_unit
from apps.records.refusals import Refused
from apps.streams.imports.counts import (
    OBSERVATIONS_ADDED,
    OBSERVATIONS_LATE,
    OBSERVATIONS_STORED,
    STREAMS_ADDED,
    VARIABLES_ADDED,
)
from apps.streams.models import Stream, Variable
from apps.streams.services.deliveries import store
from apps.streams.services.streams import add_variables, create_stream
from apps.streams.storage.copying import as_time, copy_in, copy_out
from apps.streams.storage.rows import Rows
from apps.streams.submissions import Coder, number_of, time_of

STEP_READINGS = 500_000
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


def type_of(job: Job, name: str) -> Type:
    """Read a column as text if it is a category: in the options, or in the stream that the file names."""
    known = Variable.objects.filter(kind=Variable.Kind.CATEGORY)
    if "stream" in job.constants:
        known = known.filter(stream__code__iexact=job.constants["stream"].strip())
    names = [*job.options["categories"], *known.values_list("name", flat=True)]
    return Type.TEXT if header_key(name) in map(header_key, names) else Type.NUMBER


def load(job: Job, chunks: Iterator[list[Row]]) -> None:
    if not job.further:
        return job.refuse(None, "", _("The file has no column of values."))
    loader = None
    for rows in chunks:
        for code, same in groupby(rows, lambda row: row.values["stream"].upper()):
            some = list(same)
            loader = loader or Loader(job, _stream(job, some[0].values["stream"]))
            if code != loader.stream.code.upper():
                return job.refuse(some[0].line, "stream", _("A file holds one stream. Split it."))
            if not loader.variables:
                return None
            loader.spool(some)
    if loader and not job.problems:
        loader.finish()
    return None


def _stream(job: Job, code: str) -> Stream:
    if stream := Stream.objects.filter(code__iexact=code).first():
        stream.lock()
        return stream
    if not job.options["add_variables"]:
        raise Refused(
            {"stream": _("There is no stream “%(code)s”. Add it, or let the import do so.") % {"code": code}}
        )
    job.count(STREAMS_ADDED)
    return create_stream(job.user, code=code, name=code, silent_minutes=None)


def _named(header: str, variables: dict[str, Variable]) -> Variable | None:
    """Find a variable by its name, which may be followed by a unit: `Force (kN)`."""
    return variables.get(header_key(header)) or variables.get(header_key(without_unit(header)))


class Loader:
    """Passes the rows through a temporary table, so that a file in any order is stored in the order of time."""

    def __init__(self, job: Job, stream: Stream) -> None:
        self.job, self.stream, self.now = job, stream, timezone.now()
        self.variables = self._variables()
        self.width = stream.variables.count()
        self.coders = {each: Coder(each) for each in self.variables if each.is_category}
        self.batches: dict[tuple[Any, Any], int] = {}
        with connection.cursor() as cursor:
            cursor.execute(
                "CREATE TEMPORARY TABLE observed (at timestamptz, line int8, batch_id int8, readings float8[])"
            )

    def _variables(self) -> list[Variable]:
        job, known = self.job, self._by_key()
        unknown = [name for name in job.further if not _named(name, known)]
        if known and not job.options["add_variables"]:
            cause = _("The stream has no such variable. Ignore the column, map it, or let the import add it.")
            for name in unknown:
                job.refuse(None, name, cause)
        elif unknown:
            texts = set(map(header_key, job.options["categories"]))
            new = [
                {
                    "name": name,
                    "kind": "category" if header_key(name) in texts else "number",
                    "unit": self._unit(name),
                }
                for name in unknown
            ]
            add_variables(job.user, self.stream, variables=new)
            job.count(VARIABLES_ADDED, len(new))
        known = self._by_key()
        variables = {name: variable for name in job.further if (variable := _named(name, known))}
        for name, variable in variables.items():
            if variable.unit:
                with job.refusing(None, name):
                    check_unit(self._unit(name), variable.unit)
        if len(set(variables.values())) < len(variables):
            job.refuse(None, "", _("Two columns give the same variable. Ignore one."))
        return [] if job.problems else list(variables.values())

    def _by_key(self) -> dict[str, Variable]:
        return {header_key(variable.name): variable for variable in self.stream.variables.all()}

    def _unit(self, name: str) -> str:
        return one_unit([*self.job.units[name], unit_in(name)])

    def _each(self, rows: list[Row], column: str, cells: Any, read: Any) -> list[Any]:
        """Read a column. A cell at fault is reported, and gives 0."""
        values = []
        for row, cell in zip(rows, cells, strict=True):
            try:
                values.append(read(cell))
            except Refused as refusal:
                self.job.refuse(row.line, column, " ".join(refusal.messages))
                values.append(0)
        return values

    def spool(self, rows: list[Row]) -> None:
        readings = np.full((len(rows), self.width), np.nan)
        columns = zip(*(row.further for row in rows), strict=True)
        for name, variable, cells in zip(self.job.further, self.variables, columns, strict=True):
            readings[:, variable.position] = self._each(
                rows, name, cells, self.coders.get(variable, number_of)
            )
        times = self._each(
            rows, "time", [row.values["time"] for row in rows], lambda time: time_of(time, self.now)
        )
        batches = self._each(
            rows, "batch", [(row.values["product"], row.values["batch"]) for row in rows], self._batch_id
        )
        whole_numbers = {"at": times, "line": [row.line for row in rows], "batch_id": batches}
        copy_in(
            "observed",
            {name: np.array(each, np.int64) for name, each in whole_numbers.items()} | {"readings": readings},
        )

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
        job = self.job
        for coder in self.coders.values():
            coder.save()
        kinds = {"at": np.int64, "line": np.int64, "batch_id": np.int64, "readings": self.width}
        query = "SELECT * FROM observed WHERE (at, line) > (%s, %s) ORDER BY at, line LIMIT %s"
        after: list[Any] = ["-infinity", 0]
        with connection.cursor() as cursor:
            cursor.execute("CREATE INDEX ON observed (at, line); ANALYZE observed (at, line)")
            while len((some := copy_out(query, [*after, STEP_READINGS // max(self.width, 10)], kinds))["at"]):
                after = [as_time(some["at"][-1]), int(some["line"][-1])]
                rows = Rows.of(some["at"], some["readings"], some["batch_id"], job.is_history)
                receipt = store(job.user, self.stream, rows, job.number)
                job.count(OBSERVATIONS_ADDED, receipt.stored)
                if receipt.repeated:
                    job.count(OBSERVATIONS_STORED, receipt.repeated)
                if receipt.late:
                    job.count(OBSERVATIONS_LATE, receipt.late)
            cursor.execute("DROP TABLE observed")


register(
    Kind(
        "observations",
        _("Observations"),
        IMPORTERS,
        COLUMNS,
        load,
        Options,
        Column("variable", Type.NUMBER, help=_("One of the stream's variables, by its name.")),
        help=_(
            "One row for each time, and one column for each variable. History is charted and raises no alarm."
        ),
        further_type=type_of,
    )
)
