from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from django.core.files import File
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.procedures.matrix import rolls
from apps.procedures.models import Involvement, Procedure, ProcedureVersion, Training, TrainingRule
from qms import sdk

Status = ProcedureVersion.Status
MOST_MB = 20
READ = sdk.Phrase("procedure.read", _("Read and understood"))
TO_READ = sdk.Phrase("procedure.to_read", _("Read and sign %(version)s: %(title)s"))


def _stored(file: "File[Any]") -> sdk.StoredFile:
    """Stamp it once now, so that no reader meets a file that cannot be handed out."""
    if file.size > MOST_MB << 20:
        raise sdk.Refused({"file": _("A procedure may have at most %(most)d MB.") % {"most": MOST_MB}})
    content = file.read()
    try:
        sdk.stamped(content, [file.name])
    except sdk.Refused as refusal:
        raise sdk.Refused({"file": refusal}) from refusal
    return sdk.StoredFile.store(content)


def schedule_review(procedure: Procedure) -> Procedure:
    """Count from the latest version or periodic review."""
    issued = procedure.versions.filter(status=Status.ISSUED).aggregate(last=Max("effective_on"))["last"]
    since = issued and max(issued, procedure.reviewed_on or issued)
    return sdk.save(procedure, due_on=since and since + timedelta(days=365 * procedure.review_years))


@sdk.service()
def add_procedure(
    user: sdk.User, *, owner: sdk.User, file: "File[Any]", areas: Sequence[sdk.Area] = (), **values: Any
) -> Procedure:
    procedure = sdk.save(Procedure(), **values)
    procedure.areas.set(areas)
    sdk.assign(user, procedure, owner)
    _draft(user, sdk.save(procedure), file, title=procedure.title)
    return procedure


@sdk.service()
def edit_procedure(
    user: sdk.User, procedure: Procedure, *, areas: Sequence[sdk.Area], reason: str, **values: Any
) -> Procedure:
    """A shorter time between reviews brings the next one forward. Only an extension puts it off."""
    is_sooner = values["review_years"] < procedure.review_years
    procedure.areas.set(areas)
    sdk.save(procedure, **values)
    return schedule_review(procedure) if is_sooner else procedure


@sdk.service()
def draft_version(
    user: sdk.User, procedure: Procedure, *, file: "File[Any]", title: str, change: str
) -> ProcedureVersion:
    return _draft(user, procedure, file, title=title, change=change)


def _draft(user: sdk.User, procedure: Procedure, file: "File[Any]", **values: Any) -> ProcedureVersion:
    number = sdk.next_version(procedure.versions.all())
    version = sdk.save(ProcedureVersion(procedure=procedure, version=number, file=_stored(file)), **values)
    version.add_author(user)
    return version


@sdk.service()
def edit_draft(
    user: sdk.User, version: ProcedureVersion, *, file: "File[Any] | None" = None, **values: Any
) -> ProcedureVersion:
    version.add_author(user, list(sdk.step_named(ProcedureVersion, "approve").people()))
    return sdk.save(version, file=_stored(file) if file else version.file, **values)


@sdk.service()
def supply_file(user: sdk.User, version: ProcedureVersion, *, file: "File[Any]") -> ProcedureVersion:
    return sdk.save(version, file=_stored(file))


@sdk.service()
def approve_version(user: sdk.User, version: ProcedureVersion) -> ProcedureVersion:
    (roll,) = rolls(ProcedureVersion.objects.filter(pk=version.pk))
    news = TO_READ % {"version": version, "title": version.title}
    sdk.notify(list(sdk.User.objects.filter(pk__in=roll.audience)), [(version, news)])
    return version


@sdk.service()
def issue_version(
    user: sdk.User, version: ProcedureVersion, *, effective_on: date, reason: str = "", on: date | None = None
) -> ProcedureVersion:
    if effective_on < (on or timezone.localdate()):
        raise sdk.Refused({"effective_on": _("A procedure cannot take effect before it is issued.")})
    sdk.save(version, status=Status.ISSUED, effective_on=effective_on)
    version.procedure.title = version.title
    schedule_review(version.procedure)
    return version


@sdk.service()
def withdraw_version(user: sdk.User, version: ProcedureVersion, *, reason: str) -> ProcedureVersion:
    was_issued, procedure = version.status == Status.ISSUED, version.procedure
    sdk.save(version, status=Status.CANCELLED)
    if was_issued:
        standing = procedure.versions.filter(status=Status.ISSUED).order_by("version").last()
        procedure.title = (standing or version).title
        schedule_review(procedure)
    return version


@sdk.service()
def read_version(
    user: sdk.User, version: ProcedureVersion, *, proof: sdk.Proof, on: date | None = None
) -> ProcedureVersion:
    training = sdk.save(Training(version=version, owner=user, trained_on=on or timezone.localdate()))
    sdk.sign(user, training, READ, proof)
    return version


@sdk.service()
def review_procedure(user: sdk.User, procedure: Procedure, *, reason: str) -> Procedure:
    procedure.reviewed_on = timezone.localdate()
    return schedule_review(procedure)


@sdk.service()
def retire_procedure(user: sdk.User, procedure: Procedure, *, reason: str) -> Procedure:
    return sdk.save(procedure, retired_on=timezone.localdate())


@sdk.service()
def reinstate_procedure(user: sdk.User, procedure: Procedure, *, reason: str) -> Procedure:
    return sdk.save(procedure, retired_on=None)


@sdk.service()
def name_procedure(user: sdk.User, case: sdk.Nonconformance, *, procedure: Procedure) -> sdk.Nonconformance:
    Involvement.objects.get_or_create(nonconformance=case, procedure=procedure)
    return case


@sdk.service()
def unname_procedure(
    user: sdk.User, case: sdk.Nonconformance, *, procedure: Procedure, reason: str
) -> sdk.Nonconformance:
    case.involvements.filter(procedure=procedure).delete()
    return case


@sdk.service()
def lift_rule(user: sdk.User, rule: TrainingRule, *, reason: str) -> TrainingRule:
    return sdk.save(rule, is_active=False)
