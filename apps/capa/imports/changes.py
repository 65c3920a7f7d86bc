"""Rows whose case was imported before, and has since changed in the other system."""

from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _

from apps.capa.imports.counts import ALREADY_THERE, TAKEN_OVER
from apps.capa.imports.history import store_actions
from apps.capa.imports.rows import ImportedCase
from apps.capa.models import AffectedBatch, Nonconformance
from apps.capa.services.changes import search_terms
from frame.imports.kinds import Job
from frame.imports.models import Import
from frame.records.models import AuditEntry

FIELDS = (
    *(
        "title",
        "description",
        "occurred_at",
        "noticed_at",
        "product",
        "area",
        "equipment",
        "immediate_action",
        "type",
        "suspected_object",
    ),
    *("reported_cause", "department", "owner", "due_on", "category", "risk", "assessment", "evidence"),
    *("other_batches", "human_error_note"),
)
"""Those that a column of the same name gives."""
MOST_NAMED = 20


def settle_changes(job: Job, rows: Sequence[ImportedCase]) -> None:
    """Name each row that differs from its case, and leave it or take it over as the option says."""
    if not rows:
        return
    cases = Nonconformance.objects.filter(
        source_system=job.history_from, external_id__in=[row.case.external_id for row in rows]
    )
    stored = {each.external_id: each for each in cases.prefetch_related("affected", "root_causes", "actions")}
    worked_on, left = _worked_on(list(stored.values())), []
    for row in rows:
        case = stored[row.case.external_id]
        changed = _differences(job, case, row)
        details = {"number": case.number, "columns": ", ".join(changed)}
        can_follow = job.is_history and case.pk not in worked_on and (case.is_open or row.case.is_open)
        if changed and can_follow and job.options["changed_rows"] == "take":
            _take_over(job, case, row)
            continue
        if changed and not (job.options["changed_rows"] or (job.is_history and case.pk in worked_on)):
            cause = _(
                "%(number)s was imported before, and this row differs in: %(columns)s. "
                "Set the option “changed_rows” to take or keep."
            )
            job.refuse(row.line, "", cause % details)
        left += ["{number} ({columns})".format(**details)] if changed else []
        job.count(ALREADY_THERE)
    if left:
        note = _("%(count)d rows differ from their cases, which were left as they are here: %(cases)s.")
        job.notes.append(note % {"count": len(left), "cases": "; ".join(left[:MOST_NAMED])})


def _worked_on(cases: list[Nonconformance]) -> set[int]:
    """A case that someone has worked on here is this system's, and no file changes it."""
    table, ids = Nonconformance._meta.db_table, [case.pk for case in cases]
    entries = AuditEntry.objects.exclude(reason__in=Import.objects.values("number"))
    own = entries.filter(table_name=table, row_id__in=ids, operation="UPDATE").values_list(
        "row_id", flat=True
    )
    parts = entries.filter(owner_table=table, owner_id__in=ids, table_name__in=["records_signature"])
    held = AffectedBatch.objects.filter(nonconformance__in=ids, is_imported=False)
    return {*own, *parts.values_list("owner_id", flat=True), *held.values_list("nonconformance", flat=True)}  # type: ignore[arg-type]


def _differences(job: Job, case: Nonconformance, row: ImportedCase) -> list[str]:
    """Return the headers of what differs. Of a live case, only what would leave a batch without its hold."""
    new = row.case
    differs: dict[str, Any] = {
        "batches": {batch.pk for batch in row.batches} - {link.batch_id for link in case.affected.all()}
    }
    if job.is_history:
        columns = {name: Nonconformance._meta.get_field(name).attname for name in FIELDS}  # type: ignore[union-attr]
        actions = {(action.description, action.status) for action in case.actions.all()}
        differs |= {name: getattr(case, column) != getattr(new, column) for name, column in columns.items()}
        differs |= {
            "status": case.status != new.status and not (case.is_open and new.is_open),
            "closed_on": case.ended_on != new.ended_on,
            "root_cause": set(row.root_causes) != set(case.root_causes.all()),
            "actions": {(action.description, action.status) for action, _verdict in row.actions} - actions,
        }
    return [
        job.headers[name] for name, is_different in differs.items() if is_different and name in job.headers
    ]


def _take_over(job: Job, case: Nonconformance, row: ImportedCase) -> None:
    new, actions = row.case, {action.description: action for action in case.actions.all()}
    case.lock()
    for name in FIELDS:
        if name in job.headers:
            setattr(case, name, getattr(new, name))
    if job.headers.keys() & {"status", "closed_on"} and not (case.is_open and new.is_open):
        case.status, case.closure, case.ended_on = new.status, new.closure, new.ended_on
    case.imported_details |= new.imported_details
    named = {action.description: action for action, _verdict in row.actions}
    for description, action in actions.items():
        given = named.get(description)
        ends = given.status if given else "open" if case.is_open else "done" if case.closure else "cancelled"
        if action.status == "open" and ends != "open":
            action.status, action.done_on = ends, given.done_on if given else None
            action.save()
    case.terms = search_terms(case, row.batches)
    case.save()
    if "root_cause" in job.headers:
        case.root_causes.set(row.root_causes)
    linked = {link.batch_id for link in case.affected.all()}
    AffectedBatch.objects.bulk_create(
        AffectedBatch(nonconformance=case, batch=batch, is_imported=True)
        for batch in dict.fromkeys(row.batches)
        if batch.pk not in linked
    )
    row.case, row.actions = case, [each for each in row.actions if each[0].description not in actions]
    store_actions(job, [row], numbered_from=len(actions) + 1)
    job.count(TAKEN_OVER)
