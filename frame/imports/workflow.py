"""What can be done with a file, from its upload to the reconciliation of its counts."""

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext_lazy as _

from frame.imports import forms
from frame.imports.kinds import GraveCount, kinds
from frame.imports.models import IMPORTERS, OPEN, Import, SavedMapping, Status
from frame.imports.services import preparing, reconciling, running, withdrawing
from frame.records.forms import ReasonForm
from frame.records.models import Signature, User
from frame.records.roles import Role
from frame.workflow.conditions import Must, MustNot, own_work
from frame.workflow.queues import Queue
from frame.workflow.steps import Step
from frame.workflow.workflows import Steps, Workflow

MAY_IMPORT_KIND = Must(
    _("Your roles do not let you import this kind of file."),
    lambda user: Q(kind__in=[key for key, kind in kinds.items() if user.has_role(*kind.roles)]),
)
WAS_READ = MustNot(
    _("This file could not be read. Correct how it is read, or upload another."), Q(preview={})
)
IS_HISTORY = MustNot(_("Only imported history is reconciled."), Q(history_from=""))
IS_ON_THE_TRAIL = MustNot(_("Version 0.1.0 did not note which records an import added."), Q(last_entry=None))


def _is_grave() -> Q:
    # Asked only when the page is drawn, as the apps that declare such counts are loaded after this one.
    counts = [Q(counts__has_key=each.key, **{f"counts__{each.key}__gt": 0}) for each in GraveCount.all()]
    return Q(Q(pk=None), *counts, _connector=Q.OR) & Q(history_from="")


def _requests() -> QuerySet[Signature]:
    """The requests to withdraw the outer query's import that QA has not declined since."""
    signed = Signature.objects.filter(record_table=Import._meta.db_table)
    declined = signed.filter(
        code=withdrawing.KEPT.key, record_id=OuterRef("record_id"), pk__gt=OuterRef("pk")
    )
    return signed.filter(~Exists(declined), code=withdrawing.ASKED.key, record_id=OuterRef("pk"))


def _asked_by_another(user: User) -> Q:
    return Q(Exists(_requests().exclude(user=user)))


OUTCOMES = (Status.CHECKED, Status.REFUSED, Status.IMPORTED, Status.REPEAT)

IMPORTS = Workflow(
    Import,
    Step(
        "add",
        _("Import a file"),
        running.submit_file,
        forms.UploadForm,
        help=_("Nothing is imported yet. Next you see how the columns were understood."),
        who=IMPORTERS,
        template="files/upload.html",
    ),
    Step(
        "map",
        _("Correct the mapping"),
        preparing.correct_mapping,
        forms.MappingForm,
        who=IMPORTERS,
        source=OPEN,
        target=[Status.DRAFT, Status.REFUSED],
        barred=[MAY_IMPORT_KIND],
        primary=lambda record: record.is_unsettled,
        template="files/mapping.html",
    ),
    Step(
        "dry-run",
        _("Dry run"),
        running.start_dry_run,
        help=_("Checks every row as an import would, and keeps none."),
        who=IMPORTERS,
        source=OPEN,
        target=Status.WAITING,
        only_if=[WAS_READ],
        barred=[MAY_IMPORT_KIND],
        template="files/start.html",
    ),
    Step(
        "run",
        _("Import"),
        running.start_import,
        help=_("Imports every row or, if any has a problem, none."),
        who=IMPORTERS,
        source=OPEN,
        target=Status.WAITING,
        only_if=[WAS_READ],
        barred=[MAY_IMPORT_KIND],
        primary=lambda record: not record.is_unsettled,
        queue=Queue(
            "imports_to_finish",
            _("My files that are not imported yet"),
            where=lambda user: Q(uploaded_by=user, status__in=[Status.DRAFT, Status.CHECKED]),
        ),
        template="files/start.html",
    ),
    Step(
        "reconcile",
        _("Reconcile the counts"),
        reconciling.reconcile_import,
        forms.ReconciliationForm,
        help=_("Compare these counts with the other system's own."),
        who=(Role.QA,),
        source=[Status.IMPORTED],
        target=Status.RECONCILED,
        only_if=[IS_HISTORY],
        barred=[own_work("uploaded_by", "run_by")],
        signs=reconciling.RECONCILED,
        prompt=_("Compare the counts with the other system's, and sign."),
        queue=Queue("imports_to_reconcile", _("Imports to reconcile")),
    ),
    Step(
        "ask-withdrawal",
        _("Ask to withdraw it"),
        form=ReasonForm,
        help=_("Say what was wrong with the file. Another person, in QA, then decides."),
        who=(Role.ANALYST, Role.QA),
        source=[Status.IMPORTED],
        only_if=[IS_ON_THE_TRAIL],
        barred=[MAY_IMPORT_KIND],
        signs=withdrawing.ASKED,
    ),
    Step(
        "withdraw",
        _("Withdraw the import"),
        withdrawing.withdraw_import,
        ReasonForm,
        help=_(
            "Its records leave the lists, trends and models, with the cases and holds that they caused. "
            "The audit trail keeps each of them. It is refused if anything signed rests on them."
        ),
        who=(Role.QA,),
        source=[Status.IMPORTED],
        target=Status.UNDOING,
        only_if=[IS_ON_THE_TRAIL],
        barred=[
            Must(
                _("It brought failures or cases, so another person must first ask to withdraw it."),
                lambda user: ~_is_grave() | _asked_by_another(user),
            )
        ],
        signs=withdrawing.WITHDRAWN,
        queue=Queue(
            "imports_to_withdraw", _("Imports that someone asks to withdraw"), where=_asked_by_another
        ),
    ),
    Step(
        "decline-withdrawal",
        _("Decline to withdraw it"),
        withdrawing.decline_withdrawal,
        ReasonForm,
        who=(Role.QA,),
        source=[Status.IMPORTED],
        only_if=[Must(_("Nobody asks to withdraw it."), lambda user: Q(Exists(_requests())))],
        signs=withdrawing.KEPT,
    ),
    Step(
        "save-mapping",
        _("Save the mapping"),
        preparing.save_mapping,
        forms.MappingNameForm,
        who=IMPORTERS,
        only_if=[WAS_READ],
        barred=[MAY_IMPORT_KIND],
    ),
    Step(
        "cancel",
        _("Cancel the import"),
        form=ReasonForm,
        who=IMPORTERS,
        source=[*OPEN, Status.WAITING],
        target=Status.CANCELLED,
        barred=[MAY_IMPORT_KIND],
    ),
    open=[Status.DRAFT, Status.CHECKED],
    # A worker takes a waiting import. The command runs an open one itself.
    automatic=[
        (Status.WAITING, Status.RUNNING),
        *((source, outcome) for source in (*OPEN, Status.WAITING, Status.RUNNING) for outcome in OUTCOMES),
        (Status.UNDOING, Status.WITHDRAWN),
        (Status.UNDOING, Status.IMPORTED),
    ],
)
MAPPINGS = Steps(
    SavedMapping,
    Step(
        "retire",
        _("Retire"),
        preparing.retire_mapping,
        ReasonForm,
        who=(Role.ANALYST, Role.QA),
        only_if=[Must(_("It is retired already."), Q(is_retired=False))],
        barred=[MAY_IMPORT_KIND],
    ),
)
