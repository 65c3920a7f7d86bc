"""What a results file says of its batches besides results: process summaries, labels and the site's own fields."""

import math
from typing import Any

from django.utils.translation import gettext as _

from apps.inspections.imports.columns import LABEL, SUMMARY, Target, stated_unit, targets_in
from apps.inspections.imports.spool import RowsByBatch
from apps.products.imports.counts import SUMMARIES_ADDED, SUMMARIES_STORED
from apps.products.models import Batch, ProcessSummary
from frame.imports.kinds import Job
from frame.imports.own_fields import OwnFields
from frame.imports.reading.headers import split_header
from frame.notation.quantities import split_quantity
from frame.notation.units import check_unit, is_unit
from frame.records.refusals import Refused
from frame.records.tables import copy_rows, values_with
from frame.site.fields import as_text, store, texts_for
from frame.site.models import SiteField

_FIELDS = ("batch", "name", "unit", "text", "number")


class BatchFacts:
    def __init__(self, job: Job) -> None:
        self.job, self.own = job, OwnFields(job, Batch)
        self.columns: dict[int, tuple[Target, str, str]] = {}
        """Each with the summary's name and unit."""
        for index, target in targets_in(job, SUMMARY, LABEL).items():
            with job.refusing(None, target.column):
                self.columns[index] = target, *self._name_and_unit(target)

    def _name_and_unit(self, target: Target) -> tuple[str, str]:
        name, unit = target.name, ""
        if target.role == SUMMARY:
            unit = stated_unit(self.job, target, names=() if name[-1] in ")]%" else (name,))
            name = split_header(name)[0] if unit and name[-1] in ")]%" else name
        if len(name) > 200 or len(unit) > 30:
            raise Refused(_("A summary's name has at most 200 characters, and its unit 30."))
        if unit and (known := ProcessSummary.objects.filter(name=name).exclude(unit="").first()):
            check_unit(unit, known.unit)
        return name, unit

    def load(self, rows_by_batch: RowsByBatch) -> None:
        if not (self.columns or self.own.fields):
            return
        job, new = self.job, []
        batches = Batch.objects.in_bulk(rows_by_batch, field_name="code")
        ids = [batch.pk for batch in batches.values()]
        stored = {row[:2]: row[3] for row in values_with(ProcessSummary, _FIELDS, "batch_id", ids)}
        earlier = set(stored)
        for code, rows in rows_by_batch.items():
            for line, _values, further in rows:
                with job.refusing(line):
                    batch = self._taking(batches.get(code), code)
                    self._store_own(batch, self.own.values(further))
                    for index, (target, name, unit) in self.columns.items():
                        if (text := further[index]) is None:
                            continue
                        if (before := stored.get((batch.pk, name))) is None:
                            stored[batch.pk, name] = text
                            new.append((batch.pk, name, *_read(target, text, unit)))
                        elif before != text and not _is_equal(before, text):
                            cause = _(
                                "%(batch)s has “%(value)s” here already, which an import does not change."
                            )
                            raise Refused({target.column: cause % {"batch": code, "value": before}})
                        elif (batch.pk, name) in earlier:
                            job.count(SUMMARIES_STORED)
        if new and not job.problems:
            copy_rows(ProcessSummary, _FIELDS, new)
            job.count(SUMMARIES_ADDED, len(new))

    def _taking(self, batch: Batch | None, code: str) -> Batch:
        if batch is None:
            raise Refused({"batch": _("There is no batch %(code)s. Register it first.") % {"code": code}})
        if self.job.is_history and not batch.is_history:
            raise Refused({"batch": _("%(batch)s is a live batch, and takes no history.") % {"batch": code}})
        return batch

    def _store_own(self, batch: Batch, values: dict[SiteField, Any]) -> None:
        present = texts_for(batch) if values else {}
        for field, value in values.items():
            if present.get(field.key) not in (None, as_text(value)):
                cause = _(
                    "%(batch)s has “%(value)s” as its %(field)s already, which an import does not change."
                )
                raise Refused(cause % {"batch": batch, "value": present[field.key], "field": field.label})
        store(batch, values, is_history=batch.is_history)


def _is_equal(one: str, other: str) -> bool:
    """A spreadsheet drops zeros."""
    first, second = split_quantity(one), split_quantity(other)
    return bool(first and second and first.number is not None and first.number == second.number)


def _read(target: Target, text: str, unit: str) -> tuple[str, str, float | None]:
    """Return the unit, the text and the number. `5MG` and `yes` are labels, and `12.5 kN` is a number."""
    if len(text) > 200:
        raise Refused({target.column: _("A value has at most 200 characters.")})
    quantity = split_quantity(text) if target.role == SUMMARY else None
    if (
        not quantity
        or quantity.sign
        or quantity.number is None
        or not math.isfinite(number := float(quantity.number))
    ):
        return "", text, None
    if not quantity.unit:
        return unit, text, number
    if not (
        text.endswith((f" {quantity.unit}", "%")) and is_unit(quantity.unit) and len(quantity.unit) <= 30
    ):
        return "", text, None
    check_unit(quantity.unit, unit or quantity.unit)
    return quantity.unit, text.removesuffix(quantity.unit).strip(), number
