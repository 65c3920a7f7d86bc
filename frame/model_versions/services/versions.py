"""A version's life: candidate, then approved and retired, or discarded."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from django.db.models import ProtectedError
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from frame.model_versions.evidence import no_better_than_guessing
from frame.model_versions.failures import PluginFailure
from frame.model_versions.models import ModelVersion
from frame.model_versions.services.loading import problem_with, read_state
from frame.model_versions.subjects import type_of
from frame.records.acting import service
from frame.records.models import StoredFile, User
from frame.records.refusals import Refused
from frame.workflow.conditions import Obstacle

Status = ModelVersion.Status


def against_approval(version: ModelVersion) -> Iterator[Obstacle]:
    for problem in filter(None, [problem_with(version), no_better_than_guessing(version)]):
        yield Obstacle(problem, who=_("Whoever fits it"))


@service()
def approve_version(
    user: User, version: ModelVersion, *, reason: str = "", at: datetime | None = None
) -> ModelVersion:
    """Put a candidate into use, in place of the version that was."""
    try:
        read_state(version)
    except PluginFailure as failure:
        raise Refused(str(failure)) from failure
    subject, at = version.subject, at or timezone.now()
    # Every service locks versions before their subject. Another approval may pass in between, so read twice.
    if current := ModelVersion.in_use(subject):
        current.lock()
    subject.lock()
    if current := ModelVersion.in_use(subject):
        _retire(user, current, at)
    version.status, version.approved_at = Status.APPROVED, at
    version.save(update_fields=["status", "approved_at"])
    type_of(subject).on_approved(user, version)
    return version


@service()
def retire_version(user: User, version: ModelVersion, *, reason: str) -> ModelVersion:
    """Take the approved version out of use, and leave its subject without one."""
    version.subject.lock()
    _retire(user, version, timezone.now())
    type_of(version.subject).on_left_without(user, version)
    return version


@service()
def discard_version(user: User, version: ModelVersion, *, reason: str) -> ModelVersion:
    """Turn a candidate down. Its report and its hash stay; its state is deleted."""
    version.status, version.state = Status.DISCARDED, None
    version.save(update_fields=["status", "state"])
    with suppress(ProtectedError):  # Equal fits share one stored state.
        StoredFile.objects.filter(pk=version.state_hash).delete()
    return version


def _retire(user: User, version: ModelVersion, at: datetime) -> None:
    version.status, version.retired_at = Status.RETIRED, at
    version.save(update_fields=["status", "retired_at"])
    type_of(version.subject).on_retired(user, version)
