"""Turning a file's rows into results."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC
from typing import Any

from django.utils.translation import gettext as _

from apps.files.kinds import Job, Row, choice_named, header_key
from apps.inspections.imports.batches import FACTS, LOT_COLUMN
from apps.inspections.imports.spool import RowsByBatch
from apps.inspections.judging.verdicts import FAIL
from apps.inspections.services.results import record_results
from apps.inspections.submissions import ResultsRefused, read_submissions
from apps.inspections.worksheets.intake import FROM_CONTENT
from apps.products.models import Characteristic, Stage
from apps.records.refusals import Refused

_HEADER = re.compile(
    r"(?P<name>.*?)(?:[ #]+(?P<replicate>[0-9]{1,3}))?\s*(?:[(\[](?P<unit>[^()\[\]]*)[)\]])?"
)
_IDS = ("external_id", "corrects", "retest_of")
_CONTENT = ("stage", "sample", "replicate", "value", "corrects", "reason")
_NOT_OF_A_RESULT = {*FACTS, "lots"}


class ResultLoader:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.columns = {
            index: name for index, name in enumerate(job.further) if not name.lower().startswith(LOT_COLUMN)
        }
        self.tests: dict[str, list[Characteristic]] = {}
        self.codes: dict[tuple[str, str], str] = {}
        self.meanings: dict[str, dict[int, dict[str, Any] | None]] = {}
        """For each product, the fields that each further column's header gives."""
        self.reported: set[tuple[str, str]] = set()
        self.last_batch = ""
        self.occurrences: Counter[str] = Counter()

    def load(self, batches: RowsByBatch) -> None:
        places, rows = [], []
        for code, batch_rows in batches.items():
            for row in batch_rows:
                for column, fields in self._results_in(row):
                    if "external_id" not in fields:
                        fields["external_id"] = self._id_from_content(code, fields)
                    places.append((row.line, column))
                    rows.append(fields)
        submissions, faults = read_submissions(rows)
        job = self.job
        try:
            answers = record_results(
                job.user, results=submissions, source_system=job.history_from, faults=faults
            )
        except ResultsRefused as refusal:
            problems = {}
            for row_number, field, cause, _is_conflict in refusal.faults:
                line, column = places[row_number]
                problems[
                    line, column if column and field in ("value", "characteristic", "unit") else field, cause
                ] = 1
            for problem in problems:
                job.refuse(*problem)
            return
        counts = {
            _("results added"): sum(answer.is_new for answer in answers),
            _("results added that fail"): sum(answer.is_new and answer.verdict == FAIL for answer in answers),
            _("results already stored"): sum(bool(answer.id) and not answer.is_new for answer in answers),
            _("blanks"): sum(answer.id is None for answer in answers),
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
        if "characteristic" in shared or "value" in shared:
            yield "", {"value": None} | shared
        for index, header in self.columns.items():
            meaning, value = self._meanings(shared["product"].upper())[index], row.further[index]
            if meaning:
                suffix = "/".join(
                    str(meaning[name]) for name in ("characteristic", "replicate") if name in meaning
                )
                ids = {name: f"{shared[name]}/{suffix}" for name in _IDS if name in shared}
                if value is not None:
                    yield header, shared | ids | meaning | {"value": value}
                else:
                    self.job.count(_("blanks"))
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

    def _code(self, product: str, name: str) -> str:
        """A row is the same under any of its test's names."""
        if (product, name) not in self.codes:
            codes = (test.code for test in self._tests(product.upper()) if name.casefold() in test.known_as)
            self.codes[product, name] = next(codes, name).casefold()
        return self.codes[product, name]

    def _id_from_content(self, batch: str, fields: dict[str, Any]) -> str:
        """Equal rows, such as two units with one value, are told apart by their order in the file."""
        if batch != self.last_batch:
            self.last_batch, self.occurrences = batch, Counter()
        time = fields.get("measured_at")
        test = self._code(fields["product"], fields.get("characteristic", ""))
        content = repr([batch, test, time and time.astimezone(UTC).isoformat(), *map(fields.get, _CONTENT)])
        self.occurrences[content] += 1
        return (
            FROM_CONTENT + hashlib.sha256(f"{content}{self.occurrences[content]}".encode()).hexdigest()[:32]
        )


def _meaning(header: str, tests: list[Characteristic]) -> dict[str, Any] | None:
    """Read a header: a code, alias or name, perhaps with a replicate's number and a unit in brackets."""
    parts = _HEADER.fullmatch(" ".join(header.split()))
    assert parts
    with_number = f"{parts['name']} {parts['replicate'] or ''}"
    readings = [
        (header, str.casefold, {}),
        (with_number, header_key, {"unit": parts["unit"]}),
        (header, header_key, {}),
        (parts["name"], header_key, {"unit": parts["unit"], "replicate": int(parts["replicate"] or 0)}),
    ]
    for text, key, more in readings:
        found = [test for test in tests if key(text) in map(key, (*test.known_as, test.name))]
        if found:
            given = {name: value for name, value in more.items() if value}
            return {"characteristic": found[0].code} | given if len(found) == 1 else None
    return None
