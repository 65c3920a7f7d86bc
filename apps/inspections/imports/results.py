"""Turning a file's rows into results."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from django.db.models import Max

from apps.inspections.imports.batches import FACTS
from apps.inspections.imports.columns import TEST, Tests, targets_in
from apps.inspections.imports.counts import (
    BLANKS,
    RESULTS_ADDED,
    RESULTS_FAILING,
    RESULTS_OF_REJECTED,
    RESULTS_STORED,
)
from apps.inspections.imports.lots import LotResults
from apps.inspections.imports.overlap import stored_results, traits_of
from apps.inspections.imports.spool import CHUNK, RowsByBatch
from apps.inspections.judging.verdicts import FAIL
from apps.inspections.models import Result
from apps.inspections.services.results import record_results
from apps.inspections.submissions import ResultsRefused, read_submissions
from apps.products.models import Batch, Characteristic, Stage
from frame.imports.kinds import Job, Row, choice_named
from frame.imports.overlap import Overlap
from frame.imports.reading.headers import units_in
from frame.notation.units import check_unit, one_unit
from frame.records.refusals import Refused

MOST_NOTES = 30
_IDS = ("external_id", "corrects", "retest_of")


class ResultLoader:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.columns, self.tests = targets_in(job, TEST), Tests(job)
        self.of_the_batch = job.headers.keys() & {*FACTS, "lots"}
        self.lots = LotResults(job, self.tests)
        self._test = cache(self._test_named)
        self.value_units: dict[str, list[str]] = {}
        """What the header of a single column of values states, by the unit that a row's test has."""
        self.last_before = Result.objects.aggregate(last=Max("pk"))["last"] or 0
        self.overlap = Overlap(job)
        self.in_overlap: set[str] = set()

    def load(self, batches: RowsByBatch) -> None:
        places, rows = [], []
        for batch_rows in batches.values():
            for row in batch_rows:
                for column, fields in self.results_in(row):
                    places.append((row.line, column))
                    rows.append(fields)
        if (overlap := self._overlap(batches)).unpaired:
            traits = [traits_of(self.job, self._subject(fields), fields) for fields in rows]
            repeats = overlap.repeats(traits, places)
            self.job.count(RESULTS_STORED, len(repeats))
            places = [place for index, place in enumerate(places) if index not in repeats]
            rows = [fields for index, fields in enumerate(rows) if index not in repeats]
        self._record(rows, places)

    def load_lots(self) -> None:
        """Call it last, when every row has had its say on its lots."""
        new = self.lots.new() if self.lots.found else []
        for start in range(0, len(new), CHUNK):
            some = new[start : start + CHUNK]
            self._record([fields for _place, fields in some], [place for place, _fields in some])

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
        if warnings := [
            each.warning for each in answers if each.warning and each.is_new and not job.is_history
        ]:
            job.count(RESULTS_OF_REJECTED, len(warnings))
            untold = [warning for warning in dict.fromkeys(warnings) if warning not in job.notes]
            job.notes += untold[: max(0, MOST_NOTES - len(job.notes))]
        new, blanks = (
            [answer.verdict for answer in answers if answer.is_new],
            [each.id for each in answers].count(None),
        )
        counts = {
            RESULTS_ADDED: len(new),
            RESULTS_FAILING: new.count(FAIL),
            RESULTS_STORED: len(answers) - len(new) - blanks,
            BLANKS: blanks,
        }
        for what, count in counts.items():
            job.count(what, count)

    def results_in(self, row: Row) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yield each result's fields, with the header of its column if it has one of its own."""
        shared = row.values.copy()
        for name in self.of_the_batch:
            shared.pop(name, None)
        if "stage" in shared and shared["stage"] not in Stage.values:
            try:
                shared["stage"] = choice_named(Stage, shared["stage"], "stage")
            except Refused as refusal:
                self.job.refuse(row.line, "stage", refusal.messages[0])
                return
        if self.lots.columns:
            with self.job.refusing(row.line):
                self.lots.gather(row)
        if (sign := shared.pop("sign", "=")) != "=" and "value" in shared:
            shared["value"] = sign + shared["value"].removeprefix(sign)
        if "characteristic" in shared or "value" in shared:
            fields = shared.copy() if self.columns else shared
            fields.setdefault("value", None)
            yield "", self._with_unit(row.line, "value", fields)
        for index, target in self.columns.items():
            if (value := row.further[index]) is None:
                self.job.count(BLANKS)
            elif meaning := self.tests.meaning(shared["product"].upper(), target, row.line):
                fields = shared | meaning | {"value": value}
                if named := [name for name in _IDS if name in shared]:
                    parts = (
                        str(meaning[name])
                        for name in ("stage", "characteristic", "replicate")
                        if name in meaning
                    )
                    suffix = "/".join(parts)
                    fields |= {name: f"{shared[name]}/{suffix}" for name in named}
                if "unit" in shared:
                    with self.job.refusing(row.line, target.column):
                        fields["unit"] = one_unit([meaning.get("unit"), shared["unit"]])
                yield target.column, fields

    def _test_named(self, product: str, name: str) -> Characteristic | None:
        return next(
            (test for test in self.tests.of(product.upper()) if name.casefold() in test.known_as), None
        )

    def _subject(self, fields: dict[str, Any]) -> tuple[str, int | None]:
        """A row is the same under any of its test's names."""
        test = self._test(fields["product"], fields.get("characteristic", ""))
        return Batch.code_for(fields["product"], fields["batch"]), test.pk if test else None

    def _with_unit(self, line: int, column: str, fields: dict[str, Any]) -> dict[str, Any]:
        """Add what the one column of values states, in its header or elsewhere, to a row's own unit."""
        test = self._test(fields["product"], fields.get("characteristic", ""))
        expected = test.unit if test else ""
        if expected not in self.value_units:
            self.value_units[expected] = []
            with self.job.refusing(line, column):
                stated = units_in(self.job.headers[column], expected, ("value", "result"))
                self.value_units[expected] = [*stated, *self.job.units[column]]
                check_unit(one_unit(self.value_units[expected]) if test else "", expected)
        if stated := self.value_units[expected]:
            with self.job.refusing(line, column):
                fields["unit"] = one_unit([fields.get("unit"), *stated])
        return fields
