"""Carrying out an import or its dry run: all of the file, or nothing."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from celery import signature
from django.core.exceptions import PermissionDenied
from django.db import connection, transaction
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext as _

from frame.audit.guards import audited_models
from frame.imports import progress
from frame.imports.giving_way import giving_way
from frame.imports.kinds import MAX_PROBLEMS, Job, Kind, Problem, TooManyProblems, kinds
from frame.imports.models import IMPORTERS, LOADED, PENDING, Import, Status, Then
from frame.imports.reading.cells import Unreadable
from frame.imports.reading.reader import Reader, open_table
from frame.imports.services.preparing import on_disk, propose_mapping, upload_file
from frame.imports.services.reconciling import TO_RECONCILE
from frame.imports.services.withdrawing import carry_out_withdrawal, give_up_withdrawal
from frame.notifications.outgoing import notify
from frame.records.acting import acting, require, save, service, system_user
from frame.records.background import collecting_seldom, enqueue
from frame.records.models import AuditEntry, User
from frame.records.refusals import Refused
from frame.records.signing import canonical, digest_of
from frame.records.tables import renew_statistics
from frame.site.current import held_site
from frame.workflow.steps import step_named

MAX_ATTEMPTS = 3
logger = logging.getLogger(__name__)


@service()
def submit_file(user: User, *, then: str = "", **details: Any) -> Import:
    """Take a file from the page, or from a program, which says what to do with it `then`."""
    record = upload_file(user, **details, foresee=then not in (Then.DRY_RUN, Then.IMPORT))
    if then in (Then.DRY_RUN, Then.IMPORT):
        _require_startable(user, record)
        return _hand_to_worker(user, record, dry_run=then == Then.DRY_RUN)
    return record if then else propose_mapping(user, record)


@service()
def start_import(user: User, record: Import) -> Import:
    return _hand_to_worker(user, record, dry_run=False)


@service()
def start_dry_run(user: User, record: Import) -> Import:
    return _hand_to_worker(user, record, dry_run=True)


def _hand_to_worker(user: User, record: Import, *, dry_run: bool) -> Import:
    enqueue(signature("frame.imports.tasks.run_import"), record.pk)
    return save(
        record, status=Status.WAITING, run_by=user, is_dry_run=dry_run, attempts=0, problems=[], counts={}
    )


@service(*IMPORTERS)
def import_now(user: User, record: Import, *, dry_run: bool = False) -> Import:
    """Run the import in this process. Its status and problems say how it went."""
    _require_startable(user, record)
    record.run_by, record.is_dry_run = user, dry_run
    return _carry_out(record, user)


def _require_startable(user: User, record: Import) -> None:
    """Apply the rules of the step “run”. A file that could not be read may start, to end with its cause."""
    step = step_named(Import, "run")
    step.require(user)
    if refusal := replace(step, only_if=()).refusal(user, record):
        raise refusal


def run_pending(pk: int) -> None:
    """Run an import or a withdrawal that waits, or whose worker died. While one worker has it, others leave it."""
    with _lease(pk) as is_ours:
        if not is_ours or not (record := _claim(pk)):
            return None
        if record.status == Status.UNDOING:
            return carry_out_withdrawal(record)
        try:
            giving_way(lambda: _run_as_asked(Import.objects.get(pk=pk)))
        except Refused as refusal:
            _give_up(record, *refusal.messages)


def _run_as_asked(record: Import) -> None:
    assert record.run_by
    with acting(record.run_by):
        _carry_out(record, record.run_by)


def _give_up(record: Import, *causes: str) -> None:
    with acting(system_user("imports")):
        save(record, status=Status.REFUSED, problems=[Problem(None, "", cause)._asdict() for cause in causes])


@contextmanager
def _lease(pk: int) -> Iterator[bool]:
    # The lock goes with the connection that would commit, so it cannot run out under a worker that is alive.
    def ask(function: str) -> bool:
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {function}(hashtextextended(%s, 0))", [f"import {pk}"])
            return bool(cursor.fetchone()[0])

    is_ours = ask("pg_try_advisory_lock")
    try:
        yield is_ours
    finally:
        if is_ours:
            ask("pg_advisory_unlock")


def _claim(pk: int) -> Import | None:
    """Count the attempt in a transaction of its own, so that it still counts if the worker is killed."""
    with acting(system_user("imports")):
        record = Import.objects.select_for_update(no_key=True).filter(pk=pk, status__in=PENDING).first()
        if record is None:
            return None
        is_undoing = record.status == Status.UNDOING
        if record.attempts < MAX_ATTEMPTS:
            status = Status.UNDOING if is_undoing else Status.RUNNING
            return save(record, status=status, attempts=record.attempts + 1)
        if is_undoing:
            give_up_withdrawal(record, _("The worker stopped each time that it tried. Ask an administrator."))
        else:
            cause = _(
                "The worker stopped each time that it tried this file. Split the file, or ask an administrator."
            )
            _give_up(record, cause)
        return None


def _carry_out(record: Import, user: User) -> Import:
    job = Job(
        user,
        history_from=record.history_from,
        dry_run=record.is_dry_run,
        number=record.number,
        sha256=record.file_id,
    )
    record.rows = record.repeats = None
    with held_site():
        _attempt(record, job)
    if job.problems:
        status = Status.REFUSED
    elif record.repeats:
        status = Status.REPEAT
    else:
        status = Status.CHECKED if job.dry_run else Status.IMPORTED
    problems = sorted(job.problems, key=lambda problem: problem.row or 0)
    save(
        record,
        status=status,
        finished_at=timezone.now(),
        counts={} if problems else dict(job.counts),
        problems=[problem._asdict() for problem in problems],
    )
    if status == Status.IMPORTED:
        transaction.on_commit(lambda: renew_statistics(*audited_models()), robust=True)
    if record.awaits_reconciliation:
        approvers = step_named(Import, "reconcile").people().exclude(pk__in=[user.pk, record.uploaded_by_id])
        notify(approvers, [(record, TO_RECONCILE % {"number": record})])
    return record


@collecting_seldom()
def _attempt(record: Import, job: Job) -> None:
    """Leave the data in the transaction only if nothing was wrong. Whatever was becomes one of the problems."""
    try:
        with transaction.atomic():
            with job.refusing(None):
                _read_and_load(record, kinds[record.kind], job)
            if not job.problems:
                connection.check_constraints()  # Otherwise the deferred ones would wait for a commit.
            transaction.set_rollback(bool(job.problems) or job.dry_run)
    except TooManyProblems:
        cause = _("Checking stopped after %(count)d problems.") % {"count": MAX_PROBLEMS}
        job.problems.append(Problem(None, "", cause))
    except Unreadable as fault:
        job.problems.append(Problem(fault.row, "", str(fault)))
    except PermissionDenied as refusal:
        job.problems.append(Problem(None, "", str(refusal)))
    except Exception:
        logger.exception("Import %s failed", record.number)
        cause = _("The import failed unexpectedly. Try again; the server's log has the details.")
        job.problems.append(Problem(None, "", cause))


def _read_and_load(record: Import, kind: Kind, job: Job) -> None:
    require(job.user, *kind.roles)
    options = record.mapping.filled(kind.options, user=job.user)
    if not options.is_valid():
        raise Refused(options.errors.as_data())
    job.options = options.cleaned_data
    with on_disk(record.file) as path:
        table = open_table(path, kind, record.mapping)
        # Another sheet, or the same values for another stream or batch, is another import.
        needed = [column.name for column in kind.columns if column.required]
        needed += [name for name, field in options.fields.items() if field.required]
        given = record.mapping.constants(kind) | job.options
        about = {name: str(given[name]).casefold() for name in needed if name in given}
        record.identity = digest_of(canonical([kind.key, job.sha256, table.source.sheet, about]))
        wait_for_others(record.identity)
        record.repeats = Import.objects.filter(identity=record.identity, status__in=LOADED).first()
        if record.repeats:
            return
        with Reader(table, kind, record.mapping, job, partial(progress.report, record.pk)) as reader:
            try:
                reader.check()
            finally:
                record.notes = reader.notes()
            if job.problems:
                return
            record.rows, chunks = reader.row_count, reader.chunks()
            record.first_entry = _latest_entry()
            with acting(job.user, reason=job.number):
                kind.load(job, chunks)
            record.last_entry = _latest_entry()
            record.notes += job.notes
            if not job.problems and next(chunks, None):
                raise RuntimeError(f"The loader of {kind.key} left rows unread.")


def _latest_entry() -> int:
    return AuditEntry.objects.aggregate(last=Max("pk"))["last"] or 0


def wait_for_others(name: str) -> None:
    """Of two imports at once that ask for one name, the second waits to see how the first ends."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [name])
