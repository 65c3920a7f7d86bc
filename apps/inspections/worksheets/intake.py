"""Checking submitted results and putting each on its worksheet. Nothing is stored here."""

import json
from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime, time, timedelta
from functools import cached_property
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.inspections.judging.values import check_unit
from apps.inspections.models import Sample
from apps.inspections.submissions import Fault, Submission
from apps.inspections.worksheets.entries import Entry
from apps.inspections.worksheets.line import Line
from apps.inspections.worksheets.loading import Worksheets, usual_stage
from apps.inspections.worksheets.standards import Standard
from apps.inspections.worksheets.worksheet import Worksheet
from apps.products.equipment import registered_codes
from apps.products.models import Batch, Product
from apps.products.services.batches import batches_by_code
from frame.records.models import User
from frame.records.refusals import Refused
from frame.records.tables import select

MAX_PER_TEST = 1000
CLOCK_TOLERANCE = timedelta(minutes=10)
"""How far a sender's clock may run ahead."""
_USED_IDS = """
    SELECT sent, used.id, EXISTS (
        SELECT FROM inspections_assessment_results AS link JOIN inspections_assessment AS a ON a.id = assessment_id
        WHERE result_id = used.id AND kind = 'withdrawn'
    ) OR (
        SELECT coalesce(
            (SELECT status FROM products_batch WHERE id = batch_id),
            (SELECT status FROM inspections_sample WHERE id = sample_id)
        ) = 'cancelled' FROM inspections_inspectioncard AS card WHERE card.id = card_id
    )
    FROM json_array_elements_text(%s) AS sent, LATERAL (
        SELECT id, card_id FROM inspections_result WHERE external_id = sent AND external_id <> '' AND source_system = %s
            AND (sender_id = %s OR source_system <> '') OFFSET 0
    ) AS used ORDER BY used.id
"""


class Unfit(Exception):
    """Its arguments are the field, the cause and, for a conflict, True."""


class Intake:
    """Locks the batches that the submissions name, and reads their cards."""

    def __init__(
        self, user: User, submissions: Mapping[int, Submission], source_system: str, now: datetime
    ) -> None:
        self.sender_id, self.source_system, self.now = user.pk, source_system, now
        self.latest = timezone.now() + CLOCK_TOLERANCE
        self.batches = self._locked({(row.product, row.batch) for row in submissions.values()})
        self.sheets = Worksheets(filter(None, self.batches.values()))
        self.tests: dict[tuple[Standard, str, str | None], tuple[int, str]] = {}
        self.freed: set[str] = set()
        """The ids of results that were withdrawn. They may be sent again, for the right batch."""
        self.earlier = self._earlier({row.external_id for row in submissions.values() if row.external_id})
        self.touched: dict[Worksheet, None] = {}
        self.taken: dict[int, Entry | None] = {}
        """By row. A blank has no entry, and a repeat has the first one."""
        self.faults: list[Fault] = []
        for index, row in submissions.items():
            try:
                self.taken[index] = self._take(row)
            except Unfit as unfit:
                self.faults.append(Fault(index, *unfit.args))

    def _locked(self, named: set[tuple[str, str]]) -> dict[tuple[str, str], Any]:
        """Return what each (product, number) names, or None."""
        codes = {names: Batch.code_for(*names) for names in named}
        found = batches_by_code(codes.values(), locked=True)
        found = {code: batch for code, batch in found.items() if batch.status != Batch.Status.CANCELLED}
        return {names: found.get(code) for names, code in codes.items()}

    def _earlier(self, external_ids: set[str]) -> dict[str, list[Entry | None]]:
        """Return what was sent under each id, with None for a result on some other batch."""
        earlier: dict[str, list[Entry | None]] = defaultdict(list)
        if external_ids:
            for external_id, pk, is_withdrawn in select(
                _USED_IDS, json.dumps(list(external_ids)), self.source_system, self.sender_id
            ):
                earlier[external_id].append(self.sheets.entries.get(pk))
                (self.freed.add if is_withdrawn else self.freed.discard)(external_id)
        return earlier

    def _take(self, row: Submission) -> Entry | None:
        batch = self.batches[row.product, row.batch]
        if batch is None:
            raise self._unknown(row)
        if self.source_system and not batch.source_system:
            raise Unfit("batch", _("%(batch)s is a live batch, and takes no history.") % {"batch": batch})
        key = (self.sheets.standards[batch.id], row.characteristic, row.stage)
        if key not in self.tests:
            self.tests[key] = self._test_named(batch, row)
        characteristic_id, stage = self.tests[key]
        sheet = self.sheets.sheet(batch, stage)
        line = self.sheets.line(sheet, characteristic_id)
        criteria = line.criteria
        if row.unit:
            try:
                check_unit(row.unit, criteria.unit)
            except Refused as refusal:
                raise Unfit("unit", refusal.messages[0]) from None
        is_used = row.external_id in self.earlier and row.external_id not in self.freed
        if is_used and (first := self._repeated(row, line)):
            return first
        if not row.value:
            if row.corrects:
                raise Unfit("value", _("A correction needs a value."))
            self.touched[sheet] = None
            return None
        if row.measured_at and row.measured_at > self.latest:
            raise Unfit("measured_at", _("This time is in the future. Check the date and the time zone."))
        if criteria.is_calculated and not self.source_system:
            raise Unfit("characteristic", _("It is calculated here, from its inputs. Send those."))
        if len(line.entries) >= MAX_PER_TEST:
            raise Unfit(
                "value", _("A test on one card takes at most %(limit)d values.") % {"limit": MAX_PER_TEST}
            )
        try:
            value = criteria.read(row.value)
            if criteria.counting and not self.source_system:
                criteria.counting.refuse_a_short_sample(value)
        except Refused as refusal:
            raise Unfit("value", refusal.messages[0]) from None
        entry = Entry(
            row.value,
            value,
            row.measured_at or self._default_time(batch),
            self.sender_id,
            row.external_id or "",
            self.source_system,
            row.sample or "",
            row.method or criteria.method,
            row.analyst or "",
            self._equipment(row.equipment) if row.equipment else "",
            row.reason or "",
        )
        if row.corrects:
            self._correct(row, line, entry)
        else:
            entry.retest_of = self._named(row.retest_of, line, "retest_of") if row.retest_of else None
            line.add(entry, row.replicate)
        if row.external_id:
            entry.revision = len(self.earlier[row.external_id])
            self.earlier[row.external_id].append(entry)
            self.freed.discard(row.external_id)
        self.touched[sheet] = None
        return entry

    def _default_time(self, batch: Batch) -> datetime:
        if self.source_system and batch.manufactured_on:
            return timezone.make_aware(datetime.combine(batch.manufactured_on, time()))
        return self.now

    @cached_property
    def _equipment_codes(self) -> dict[str, str]:
        return registered_codes()

    def _equipment(self, name: str) -> str:
        """A mistyped code would hide the result from its instrument's next failed calibration."""
        codes = self._equipment_codes
        if codes and name.upper() not in codes and not self.source_system:
            raise Unfit(
                "equipment", _("There is no equipment “%(name)s”. Register it first.") % {"name": name}
            )
        return codes.get(name.upper(), name)

    @cached_property
    def _product_codes(self) -> set[str]:
        return {code.upper() for code in Product.objects.values_list("code", flat=True)}

    def _unknown(self, row: Submission) -> Unfit:
        names = {"product": row.product, "batch": row.batch}
        if row.product.upper() not in self._product_codes:
            return Unfit("product", _("There is no product “%(product)s”.") % names)
        return Unfit("batch", _("%(product)s has no batch “%(batch)s”. Register it first.") % names)

    def _test_named(self, batch: Batch, row: Submission) -> tuple[int, str]:
        standard = self.sheets.standards[batch.id]
        characteristic = standard.named.get(row.characteristic.casefold())
        details = {"product": batch.product.code, "test": row.characteristic}
        if characteristic is None:
            raise Unfit("characteristic", _("%(product)s has no characteristic “%(test)s”.") % details)
        stages = [stage for stage, tests in standard.stages.items() if characteristic.pk in tests]
        details["stages"] = ", ".join(stages)
        if row.stage and stages and row.stage not in stages:
            raise Unfit("stage", _("“%(test)s” is tested only at: %(stages)s.") % details)
        if not row.stage and len(stages) > 1:
            raise Unfit(
                "stage", _("“%(test)s” is tested at several stages. Name one of: %(stages)s.") % details
            )
        stages = stages or list(standard.stages) or [usual_stage(batch)]
        return characteristic.pk, row.stage or stages[-1]

    def _repeated(self, row: Submission, line: Line) -> Entry | None:
        """Return the result of which this is a repeat, or None if it corrects the one that has its id."""
        sent = self.earlier[row.external_id or ""]
        same_test = [entry for entry in sent if entry in line.entries and entry]
        for entry in reversed(same_test):
            if not _difference(row, entry):
                # The same correction once more may be a late repeat, or a wish to go back to its value.
                if not (row.corrects == row.external_id and entry.is_superseded):
                    return entry
                raise Unfit(
                    "corrects", _("This correction was itself corrected. Name the result by its id."), True
                )
        if same_test and row.corrects and self._named(row.corrects, line, "corrects") in same_test:
            return None
        if not same_test:
            cause = _("“%(id)s” already names a result of another batch or test.")
            raise Unfit("external_id", cause % {"id": row.external_id}, True)
        field, before = _difference(row, same_test[-1]) or ("value", same_test[-1].text)
        cause = _(
            "“%(id)s” was sent before with “%(before)s” here. To change it, send `corrects` and a `reason`. "
            "Another measurement needs an id of its own."
        )
        raise Unfit(field, cause % {"id": row.external_id, "before": before}, True)

    def _named(self, name: str | int, line: Line, field: str) -> Entry:
        named = [entry for entry in line.entries if entry.external_id == name]
        own = [entry for entry in named if entry.sender_id == self.sender_id]
        if (
            found := own
            or named
            or [entry for entry in line.entries if entry.id and str(entry.id) == str(name)]
        ):
            return found[-1]
        raise Unfit(field, _("This test has no result “%(name)s”.") % {"name": name})

    def _correct(self, row: Submission, line: Line, entry: Entry) -> None:
        wrong = self._named(row.corrects or "", line, "corrects")
        if not row.reason:
            raise Unfit("reason", _("A correction needs a reason."))
        if wrong.is_superseded:
            raise Unfit("corrects", _("That result was corrected already. Correct the latest one."), True)
        if wrong.determination.is_void:
            raise Unfit(
                "corrects",
                _("That result was invalidated or withdrawn. Send the repeated test as a new result."),
            )
        if line.criteria.slot(row.replicate) not in (None, wrong.replicate):
            raise Unfit("replicate", _("It corrects replicate %(number)d.") % {"number": wrong.replicate})
        entry.measured_at, entry.sample = row.measured_at or wrong.measured_at, row.sample or wrong.sample
        entry.method, entry.analyst = row.method or wrong.method, row.analyst or wrong.analyst
        entry.equipment = entry.equipment or wrong.equipment
        if not self.source_system and _says(entry, line) == _says(wrong, line):
            raise Unfit(
                "value", _("That is what the result says already. A correction must change something.")
            )
        line.put(entry, wrong.determination, wrong.replicate)


class SampleIntake(Intake):
    """The same for samples. A submission names one by its programme and number."""

    def _locked(self, named: set[tuple[str, str]]) -> dict[tuple[str, str], Any]:
        samples = Sample.objects.filter(number__in=[number for _programme, number in named]).order_by("pk")
        locked = samples.select_related("product").select_for_update(no_key=True, of=["self"])
        found = {sample.number: sample for sample in locked if sample.status != Sample.Status.CANCELLED}
        return {names: found.get(names[1]) for names in named}

    def _take(self, row: Submission) -> Entry | None:
        sample = self.batches[row.product, row.batch]
        if sample and sample.is_history != bool(self.source_system) and not row.corrects:
            raise Unfit("value", _("%(sample)s cannot mix live results with history.") % {"sample": sample})
        if (
            sample
            and row.measured_at
            and timezone.localdate(row.measured_at) < timezone.localdate(sample.taken_at)
        ):
            raise Unfit("measured_at", _("This is before %(sample)s was taken.") % {"sample": sample})
        return super()._take(row)

    def _default_time(self, batch: Any) -> datetime:
        return batch.taken_at if self.source_system else self.now

    def _unknown(self, row: Submission) -> Unfit:
        return Unfit("value", _("The sample %(number)s was cancelled.") % {"number": row.batch})


def _says(entry: Entry, line: Line) -> tuple[object, ...]:
    """Return what a result states, however its value is spelled."""
    reported, _verdict = line.criteria.judge_value(entry.value)
    return (
        reported,
        entry.value[1:],
        entry.measured_at,
        entry.sample,
        entry.method,
        entry.analyst,
        entry.equipment,
    )


def _difference(row: Submission, entry: Entry) -> tuple[str, object] | None:
    """Return the first field that differs, with what is stored. What a repeat leaves out does not differ."""
    if row.value != entry.text:
        return "value", entry.text
    if row.corrects:
        wrong = entry.corrects
        if not wrong or str(row.corrects) not in (wrong.external_id, str(wrong.id)):
            return "corrects", wrong.external_id or wrong.id if wrong else ""
        if row.reason != entry.reason:
            return "reason", entry.reason
    # The same value at another time may be a second unit under a reused id, which must not vanish.
    if row.measured_at not in (None, entry.measured_at):
        return "measured_at", entry.measured_at.isoformat()
    if entry.determination.criteria.slot(row.replicate) not in (None, entry.replicate):
        return "replicate", entry.replicate
    for name in ("sample", "method", "analyst"):
        if getattr(row, name) not in (None, "", getattr(entry, name)):
            return name, getattr(entry, name)
    # A result that was stored without its equipment, as all once were, may be sent again with it.
    if row.equipment and entry.equipment and row.equipment.upper() != entry.equipment.upper():
        return "equipment", entry.equipment
    return None
