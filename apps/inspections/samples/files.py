"""Importing the results of a kind of sample: a row for each value, or a column for each test."""

from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Any

from django.utils.translation import gettext_lazy as _
from pydantic import TypeAdapter

from apps.inspections.imports.columns import TEST, Target, Tests
from apps.inspections.imports.kind import COLUMNS, has_whole_shape
from apps.inspections.models import Sample
from apps.inspections.samples.kinds import SampleKind
from apps.inspections.samples.services import locate_samples, record_sample_results
from apps.inspections.services.results import IMPORTERS
from apps.inspections.submissions import ResultsRefused, read_rows, read_submissions
from frame.imports.kinds import Column, Count, GraveCount, Job, Kind, Row, Type
from frame.notation.units import one_unit

ADDED = Count("sample_results.added", _("results added"))
KNOWN = Count("sample_results.known", _("results that were there already"))
FAILED = GraveCount("sample_results.failed", _("results that failed"))
SHARED = ("measured_at", "replicate", "method", "analyst", "equipment", "reason")
"""What a row says of every value in it."""
OF_ONE_VALUE = ("characteristic", "value", "unit", "external_id", "retest_of", "corrects")
TESTS = Column("characteristic", Type.DECIMAL_TEXT, help=_("A test, such as “assay” or “Assay (%)”."))
HELP = _(
    "One row for each value, or one row for each sample with a column for each test. "
    "A live failure opens a nonconformance. History is judged, and opens nothing."
)


def result_files(kind: SampleKind, key: str, label: Any, columns: Sequence[Column]) -> Kind:
    """Return the kind of import. `columns` are the fields of the kind's place."""

    def load(job: Job, chunks: Iterator[list[Row]]) -> None:
        loader = Loader(job, kind, [column.name for column in columns])
        for rows in chunks if has_whole_shape(job) else ():
            loader.load(rows)

    of_results = [column for column in COLUMNS if column.name in (*SHARED, *OF_ONE_VALUE)]
    return Kind(key, label, IMPORTERS, [*columns, *of_results], load, further=TESTS, help=HELP)


def _given(row: Row, names: Sequence[str]) -> dict[str, Any]:
    return {name: row.values[name] for name in names if row.values[name] is not None}


class Loader:
    def __init__(self, job: Job, kind: SampleKind, place_fields: list[str]) -> None:
        self.job, self.kind, self.place_fields = job, kind, place_fields
        self.adapters = TypeAdapter(kind.place), TypeAdapter(list[kind.place])  # type: ignore[name-defined]
        self.tests, self.seen = Tests(job), Counter[str]()

    def load(self, rows: list[Row]) -> None:
        job = self.job
        rows = [row for row in rows if any(each is not None for each in (row.values["value"], *row.further))]
        places, faults = read_rows([_given(row, self.place_fields) for row in rows], *self.adapters)
        for fault in faults:
            job.refuse(rows[fault.row].line, fault.field, fault.cause)
        times = [(place, rows[index].values["measured_at"]) for index, place in places.items()]
        samples, cells = locate_samples(job.user, self.kind, times, job.history_from), []
        for index, place in places.items():
            with job.refusing(rows[index].line):
                if not isinstance(sample := samples[place], Sample):
                    raise sample
                cells += [(rows[index].line, place, *cell) for cell in self._results_in(rows[index], sample)]
        submissions, faults = read_submissions([result for *_where, result in cells])
        results = {index: (cells[index][1], each) for index, each in submissions.items()}
        try:
            answers = record_sample_results(
                job.user, kind=self.kind, results=results, source_system=job.history_from, faults=faults
            )
        except ResultsRefused as refusal:
            for fault in refusal.faults:
                line, _place, column, _result = cells[fault.row]
                job.refuse(
                    line, column if column and fault.field in OF_ONE_VALUE else fault.field, fault.cause
                )
        else:
            job.count(ADDED, sum(answer.is_new for answer in answers))
            job.count(KNOWN, sum(not answer.is_new for answer in answers))
            job.count(FAILED, sum(answer.is_new and answer.verdict == "fail" for answer in answers))

    def _results_in(self, row: Row, sample: Sample) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yield each value of the row, with the further column that it stands in, if any."""
        shared = _given(row, SHARED) | {"product": sample.product.code, "batch": sample.number}
        if row.values["value"] is not None:
            unit = one_unit([*filter(None, [row.values["unit"]]), *self.job.units["value"]])
            yield "", self._with_an_id(shared | _given(row, OF_ONE_VALUE) | {"unit": unit})
        for name, value in zip(self.job.further, row.further, strict=True):
            if value is not None and (
                test := self.tests.meaning(sample.product.code, Target(name, TEST, name), row.line)
            ):
                yield name, self._with_an_id(shared | test | {"value": value})

    def _with_an_id(self, result: dict[str, Any]) -> dict[str, Any]:
        """Without an id a value is known by what it says, so that the same file can be sent twice."""
        names = ("batch", "characteristic", "value", "measured_at", "replicate")
        said = "|".join(str(result.get(name)).casefold() for name in names)
        self.seen[said] += 1
        return {"external_id": sha256(f"{said}|{self.seen[said]}".encode()).hexdigest()[:32]} | result
