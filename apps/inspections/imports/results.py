"""Turning a file's rows into results."""

import re
from collections.abc import Iterator
from typing import Any

from django.db.models import Max
from django.utils.translation import gettext as _

from apps.files.kinds import Job, Row, choice_named, header_key
from apps.files.overlap import Overlap
from apps.files.reading.units import split_header
from apps.inspections.imports.batches import FACTS, LOT_COLUMN
from apps.inspections.imports.counts import BLANKS, RESULTS_ADDED, RESULTS_FAILING, RESULTS_STORED
from apps.inspections.imports.overlap import stored_results, traits_of
from apps.inspections.imports.spool import RowsByBatch
from apps.inspections.judging.verdicts import FAIL
from apps.inspections.models import Result
from apps.inspections.services.results import record_results
from apps.inspections.submissions import ResultsRefused, read_submissions
from apps.products.models import Batch, Characteristic, Stage
from apps.records.notation.units import one_unit
from apps.records.refusals import Refused

_REPLICATE = re.compile(r"(.*[^ #])[ #]+([0-9]{1,3})")
_IDS = ("external_id", "corrects", "retest_of")
_NOT_OF_A_RESULT = {*FACTS, "lots"}
_MEANS = {"mean", "average", "avg", "mittelwert"}


class ResultLoader:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.columns = {
            index: name for index, name in enumerate(job.further) if not name.lower().startswith(LOT_COLUMN)
        }
        self.tests: dict[str, list[Characteristic]] = {}
        self.named: dict[tuple[str, str], int | None] = {}
        self.meanings: dict[str, dict[int, dict[str, Any] | None]] = {}
        """For each product, the fields that each further column's header gives."""
        self.reported: set[tuple[str, str]] = set()
        self.last_before = Result.objects.aggregate(last=Max("pk"))["last"] or 0
        self.overlap = Overlap(job)
        self.in_overlap: set[str] = set()

    def load(self, batches: RowsByBatch) -> None:
        places, rows = [], []
        for batch_rows in batches.values():
            for row in batch_rows:
                for column, fields in self._results_in(row):
                    places.append((row.line, column))
                    rows.append(fields)
        if (overlap := self._overlap(batches)).unpaired:
            traits = [traits_of(self.job, self._subject(fields), fields) for fields in rows]
            repeats = overlap.repeats(traits, places)
            self.job.count(RESULTS_STORED, len(repeats))
            places = [place for index, place in enumerate(places) if index not in repeats]
            rows = [fields for index, fields in enumerate(rows) if index not in repeats]
        self._record(rows, places)

    def _overlap(self, batches: RowsByBatch) -> Overlap:
        """Keep the pairs while a batch goes on into the next chunk: a stored result stands for one row."""
        if self.in_overlap.isdisjoint(batches):
            self.overlap, self.in_overlap = Overlap(self.job), set()
        self.overlap.add(stored_results(self.job, batches.keys() - self.in_overlap, self.last_before))
        self.in_overlap.update(batches)
        return self.overlap

    def _record(self, rows: list[dict[str, Any]], places: list[tuple[int, str]]) -> None:
        submissions, faults = read_submissions(rows)
        job = self.job
        try:
            answers = record_results(
                job.user, results=submissions, source_system=job.history_from, faults=faults
            )
        except ResultsRefused as refusal:
            problems: dict[tuple[int, str, str], None] = {}
            for row_number, field, cause, _is_conflict in refusal.faults:
                line, column = places[row_number]
                is_own = column and field in ("value", "characteristic", "unit")
                problems[line, column if is_own else field, cause] = None
            for problem in problems:
                job.refuse(*problem)
            return
        counts = {
            RESULTS_ADDED: sum(answer.is_new for answer in answers),
            RESULTS_FAILING: sum(answer.is_new and answer.verdict == FAIL for answer in answers),
            RESULTS_STORED: sum(bool(answer.id) and not answer.is_new for answer in answers),
            BLANKS: sum(answer.id is None for answer in answers),
        }
        for what, count in counts.items():
            job.count(what, count)

    def _results_in(self, row: Row) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yield each result's fields, with the header of its column if it has one of its own."""
        shared = {name: value for name, value in row.values.items() if name not in _NOT_OF_A_RESULT}
        if "stage" in shared and shared["stage"] not in Stage.values:
            try:
                shared["stage"] = choice_named(Stage, shared["stage"], "stage")
            except Refused as refusal:
                self.job.refuse(row.line, "stage", refusal.messages[0])
                return
        if shared.get("sample", "").casefold() in _MEANS:
            self.job.refuse(row.line, "sample", _("A mean of other rows is no measurement. Remove this row."))
            return
        if "characteristic" in shared or "value" in shared:
            yield "", self._with_unit(row.line, "value", {"value": None} | shared)
        for index, header in self.columns.items():
            meaning, value = self._meanings(shared["product"].upper())[index], row.further[index]
            if meaning:
                suffix = "/".join(
                    str(meaning[name]) for name in ("characteristic", "replicate") if name in meaning
                )
                ids = {name: f"{shared[name]}/{suffix}" for name in _IDS if name in shared}
                if value is not None:
                    fields = shared | ids | meaning | {"value": value}
                    yield header, self._with_unit(row.line, header, fields, shared.get("unit"))
                else:
                    self.job.count(BLANKS)
            elif value is not None and (header, shared["product"]) not in self.reported:
                self.reported.add((header, shared["product"]))
                cause = _(
                    "There is no such characteristic of a product “%(product)s”. Map the column, or ignore it."
                )
                self.job.refuse(row.line, header, cause % shared)

    def _meanings(self, product: str) -> dict[int, dict[str, Any] | None]:
        if product not in self.meanings:
            tests = self._tests(product)
            self.meanings[product] = {
                index: _meaning(header, tests) for index, header in self.columns.items()
            }
        return self.meanings[product]

    def _tests(self, product: str) -> list[Characteristic]:
        if product not in self.tests:
            self.tests[product] = list(Characteristic.objects.filter(product__code__iexact=product))
        return self.tests[product]

    def _subject(self, fields: dict[str, Any]) -> tuple[str, int | None]:
        """A row is the same under any of its test's names."""
        key = product, name = fields["product"].upper(), fields.get("characteristic", "").casefold()
        if key not in self.named:
            self.named[key] = next((test.pk for test in self._tests(product) if name in test.known_as), None)
        return Batch.code_for(product, fields["batch"]), self.named[key]

    def _with_unit(self, line: int, column: str, fields: dict[str, Any], *more: str | None) -> dict[str, Any]:
        if stated := [unit for unit in (*more, *self.job.units[column]) if unit]:
            with self.job.refusing(line, column):
                fields["unit"] = one_unit([fields.get("unit"), *stated])
        return fields


def _meaning(header: str, tests: list[Characteristic]) -> dict[str, Any] | None:
    """Read a header: a code, alias or name, perhaps with a replicate's number and a unit."""
    name, unit = split_header(header)
    readings: list[tuple[str, Any, dict[str, Any]]] = [
        (header, str.casefold, {}),
        (name, header_key, {"unit": unit}),
        (header, header_key, {}),
    ]
    if numbered := _REPLICATE.fullmatch(name):
        readings.append((numbered[1], header_key, {"unit": unit, "replicate": int(numbered[2])}))
    for text, key, more in readings:
        found = [test for test in tests if key(text) in map(key, (*test.known_as, test.name))]
        if found:
            given = {name: value for name, value in more.items() if value}
            return {"characteristic": found[0].code} | given if len(found) == 1 else None
    return None
