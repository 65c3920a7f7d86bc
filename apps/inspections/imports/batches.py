"""The batches that a results file describes: their dates, and for history their dispositions."""

from collections.abc import Iterable
from copy import copy
from datetime import date
from typing import Any

from django.db.models.functions import Upper
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.inspections.imports.spool import RowsByBatch
from apps.products.imports.counts import BATCHES_ADDED, BATCHES_REJECTED, BATCHES_RELEASED
from apps.products.models import Batch, Product
from apps.products.services.batches import batches_by_code, register_batches, versions_of_their_time
from frame.imports.kinds import Job, Row, choice_named
from frame.records.acting import save
from frame.records.display import plain
from frame.records.refusals import Refused

FACTS = {name: name for name in ("manufactured_on", "expires_on", "quantity", "decided_on")} | {
    "disposition": "status"
}
"""The batch's field for each column."""
_FIELDS = {field.name for field in Batch._meta.fields}


def products_named(codes: set[str]) -> dict[str, Product]:
    found = Product.objects.alias(upper=Upper("code")).filter(upper__in={code.upper() for code in codes})
    return {product.code.upper(): product for product in found}


def add_batches(job: Job, batches: RowsByBatch) -> bool:
    """Register the unknown ones, where the import may, and check what the file says of the others.

    Return whether nothing was wrong.
    """
    problems = len(job.problems)
    products = products_named({rows[0].values["product"] for rows in batches.values()})
    known = batches_by_code(batches)
    tested_on = _first_tested(batches) if job.is_history else {}
    to_pin = _untested_history(known) if job.is_history and known else set()
    new = []
    for code, rows in batches.items():
        line, names = rows[0].line, rows[0].values
        facts, product = _facts(job, rows), products.get(names["product"].upper())
        try:
            if code in known:
                _reconcile(job, known[code], facts, tested_on if code in to_pin else None)
            elif product and (job.is_history or job.options.get("register_batches")):
                fields = {FACTS[column]: value for column, value in facts.items()}
                new.append(checked_batch(job, product, names["batch"], **fields))
        except Refused as refusal:
            for field, causes in refusal.message_dict.items():
                job.refuse(line, "batch" if field == "number" else field, " ".join(causes))
    register_batches(job.user, batches=new, tested_on=tested_on)
    job.count(BATCHES_ADDED, len(new))
    for status, what in (
        (Batch.Status.RELEASED, BATCHES_RELEASED),
        (Batch.Status.REJECTED, BATCHES_REJECTED),
    ):
        if count := sum(batch.status == status for batch in new):
            job.count(what, count)
    return len(job.problems) == problems


def _untested_history(codes: Iterable[str]) -> set[str]:
    untested = Batch.objects.filter(code__in=codes, cards=None).exclude(source_system="")
    return set(untested.values_list("code", flat=True))


def _first_tested(batches: RowsByBatch) -> dict[str, date]:
    times: dict[str, set[Any]] = {
        code: {row.values.get("measured_at") for row in rows} - {None} for code, rows in batches.items()
    }
    zone = timezone.get_current_timezone()
    return {code: min(some).astimezone(zone).date() for code, some in times.items() if some}


def checked_batch(job: Job, product: Product, number: str, **fields: Any) -> Batch:
    batch = Batch(product=product, number=number, source_system=job.history_from, **fields)
    batch.clean_fields(exclude=_FIELDS.difference(["number", "source_system"], fields))
    if batch.manufactured_on and batch.expires_on and batch.expires_on < batch.manufactured_on:
        raise Refused({"expires_on": _("A batch cannot expire before it is made.")})
    return batch


def _facts(job: Job, rows: list[Row]) -> dict[str, Any]:
    facts: dict[str, Any] = {}
    for line, values, _further in rows if job.headers.keys() & FACTS else ():
        for column in values.keys() & FACTS:
            try:
                if column in ("disposition", "decided_on") and not job.is_history:
                    raise Refused(_("Only history brings its disposition. Here, QA signs it."))
                value = (
                    choice_named(Batch.Status, values[column], column)
                    if column == "disposition"
                    else values[column]
                )
                if facts.setdefault(column, value) != value:
                    raise Refused(
                        _("An earlier row of this batch says %(value)s.") % {"value": plain(facts[column])}
                    )
            except Refused as refusal:
                job.refuse(line, column, refusal.messages[0])
    return facts


def _reconcile(job: Job, batch: Batch, facts: dict[str, Any], tested_on: dict[str, date] | None) -> None:
    """Fill in what is not known yet, as of a lot that an earlier file only named. Nothing known is changed.

    History that nothing has judged yet comes with `tested_on`: only now may its time, and so its version, be known.
    """
    if job.is_history and not batch.is_history:
        return  # Its rows are refused with the results.
    changes = {column: value for column, value in facts.items() if value != getattr(batch, FACTS[column])}
    for column in changes:
        stored = getattr(batch, FACTS[column])
        if batch.is_locked or stored not in (None, "", Batch.Status.IN_PROGRESS):
            cause = _("%(batch)s is stored with “%(value)s” here, which an import does not change.")
            raise Refused({column: cause % {"batch": batch, "value": plain(stored)}})
    fields = {FACTS[column]: value for column, value in changes.items()}
    if fields.get("status") == Batch.Status.RELEASED:
        fields["released_on"] = fields.get("decided_on", batch.decided_on)
    if tested_on is not None and not batch.is_locked:
        dated = copy(batch)
        vars(dated).update(fields)
        (version,) = versions_of_their_time([dated], tested_on)
        if version and version.pk != batch.specification_id:
            fields["specification"] = version
    if fields:
        batch.lock()
        save(batch, **fields)
