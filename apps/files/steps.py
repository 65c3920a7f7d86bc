"""What can be done with a file, from its upload to the reconciliation of its counts."""

from typing import Any

from django.utils.translation import gettext_lazy as _

from apps.files import forms
from apps.files.kinds import kinds
from apps.files.models import Import, SavedMapping, Status
from apps.files.services import preparing, reconciling, running
from apps.records.forms import ReasonForm
from apps.records.models import User
from apps.records.workflow import Step, register


def _may_import(record: Any, user: User) -> bool:
    return record.kind in kinds and user.has_role(*kinds[record.kind].roles)


def _may_change(record: Import, user: User) -> bool:
    return record.is_open and _may_import(record, user)


def _may_run(record: Import, user: User) -> bool:
    return _may_change(record, user) and bool(record.preview)


def _is_unsettled(record: Import) -> bool:
    return bool(record.problems or record.plan.faults)


UPLOAD = Step(
    "add",
    _("Import a file"),
    preparing.upload_for_preview,
    forms.UploadForm,
    help=_("Nothing is imported yet. Next you see how the columns were understood."),
    template="files/upload.html",
)
MAP = Step(
    "map",
    _("Correct the mapping"),
    preparing.correct_mapping,
    forms.MappingForm,
    when=_may_change,
    primary=_is_unsettled,
    template="files/mapping.html",
)

register(
    Import,
    UPLOAD,
    MAP,
    Step(
        "dry-run",
        _("Dry run"),
        running.start_dry_run,
        help=_("Checks every row as an import would, and keeps none."),
        when=_may_run,
        template="files/start.html",
    ),
    Step(
        "run",
        _("Import"),
        running.start_import,
        help=_("Imports every row or, if any has a problem, none. It cannot be undone."),
        when=_may_run,
        primary=lambda record: not _is_unsettled(record),
        template="files/start.html",
    ),
    Step(
        "reconcile",
        _("Reconcile the counts"),
        reconciling.reconcile_import,
        forms.ReconciliationForm,
        help=_("Compare these counts with the other system's own."),
        signs=reconciling.RECONCILED,
        when=lambda record, user: (
            record.awaits_reconciliation and user not in (record.uploaded_by, record.run_by)
        ),
        primary=True,
    ),
    Step(
        "save-mapping",
        _("Save the mapping"),
        preparing.save_mapping,
        forms.MappingNameForm,
        when=lambda record, user: _may_import(record, user) and bool(record.preview),
    ),
    Step(
        "cancel",
        _("Cancel the import"),
        preparing.cancel_import,
        ReasonForm,
        when=lambda record, user: (
            _may_import(record, user) and (record.is_open or record.status == Status.WAITING)
        ),
    ),
)
register(
    SavedMapping,
    Step(
        "retire",
        _("Retire"),
        preparing.retire_mapping,
        ReasonForm,
        when=lambda mapping, user: _may_import(mapping, user) and not mapping.is_retired,
    ),
)
