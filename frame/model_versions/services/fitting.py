"""Asking for a fit."""

from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from frame.model_versions import tasks
from frame.model_versions.failures import PluginFailure
from frame.model_versions.installed import plugin_class
from frame.model_versions.models import FitRun, ModelVersion
from frame.model_versions.parameters import parse_parameters
from frame.model_versions.services.running import run_fit
from frame.model_versions.subjects import is_suitable, type_of
from frame.records.acting import service, system_user
from frame.records.background import enqueue
from frame.records.models import Record, User
from frame.records.refusals import Refused


@service()
def request_fit(
    user: User,
    subject: Record,
    *,
    plugin: str,
    parameters: dict[str, Any] | None = None,
    seed: int = 0,
    options: dict[str, Any] | None = None,
    in_background: bool = True,
) -> FitRun:
    """Ask for a candidate. Parameters that are left out take the plugin's defaults, which are stored too."""
    try:
        chosen = plugin_class(plugin)
    except PluginFailure as failure:
        raise Refused({"plugin": str(failure)}) from failure
    if not is_suitable(subject, chosen):
        message = _("“%(plugin)s” does not suit %(subject)s.")
        raise Refused({"plugin": message % {"plugin": chosen.title, "subject": subject}})
    if decided := sorted({*type_of(subject).decides(subject)} & {*(parameters or ())}):
        message = _("%(name)s follows from the set-up of %(subject)s. Change it there.")
        raise Refused({"parameters": message % {"name": decided[0], "subject": subject}})
    run = FitRun(
        subject_name=str(subject),
        plugin=plugin,
        parameters=parse_parameters(chosen, parameters or {}).model_dump(mode="json"),
        options=options or {},
        seed=seed,
        requested_by=user,
    )
    run.record = subject
    run.save()
    if in_background:
        enqueue(tasks.fit, run.pk)
    return run


def fit_now(user: User, subject: Record, **request: Any) -> ModelVersion:
    """Fit in this process, and return the candidate or raise `Refused`. It takes `request_fit`'s keywords."""
    run = request_fit(user, subject, **request, in_background=False)
    run_fit(run.pk)
    run.refresh_from_db()
    if run.version is None:
        raise Refused(run.error)
    return run.version


@transaction.atomic
def request_refit(subject: Record) -> FitRun:
    """Have a candidate learn from the latest data. Call it in the transaction that changes that data.

    All requests made before the refit starts share it.
    """
    # The lock keeps a waiting refit from starting, and so from reading the data, until the caller commits.
    run, is_new = FitRun.objects.select_for_update(no_key=True).get_or_create(
        record_table=subject._meta.db_table,
        record_id=subject.pk,
        is_automatic=True,
        status=FitRun.Status.PENDING,
        defaults={"subject_name": str(subject), "requested_by": system_user("models")},
    )
    if is_new:
        enqueue(tasks.fit, run.pk)
    return run


@service()
def stop_fit(user: User, run: FitRun) -> FitRun:
    """End a fit that waits or runs. Its worker loses the lease, and so stops the plugin."""
    run.status, run.error, run.due_at = FitRun.Status.FAILED, _("Stopped by %(user)s.") % {"user": user}, None
    run.save()
    return run
