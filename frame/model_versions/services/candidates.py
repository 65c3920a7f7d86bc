"""Keeping what a fit learned, as a candidate version."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from django.db.models import Max
from django.utils.translation import gettext as _

from analytics.contract import Report
from frame.model_versions.installed import plugin_class
from frame.model_versions.models import FitRun, ModelVersion
from frame.model_versions.parameters import parse_parameters
from frame.model_versions.services.versions import discard_version
from frame.model_versions.subjects import Training
from frame.notifications.outgoing import notify
from frame.records.acting import acting, system_user
from frame.records.models import StoredFile, User
from frame.records.roles import Role


@dataclass(frozen=True)
class Learned:
    training: Training
    state: bytes
    report: Report


def store_candidate(run: FitRun, learned: Learned) -> None:
    """Make the run's version. An automatic one takes the place of earlier automatic candidates."""
    subject, actor = run.subject, system_user("models")
    versions = ModelVersion.of(subject)
    automatic = versions.filter(status=ModelVersion.Status.CANDIDATE, is_automatic=True)
    with acting(actor):
        superseded = list(automatic.select_for_update(no_key=True)) if run.is_automatic else []
        subject.lock()
        version = _version_from(run, learned)
        version.record, version.subject_name = subject, str(subject)
        version.number = versions.aggregate(last=Max("number", default=0))["last"] + 1
        version.save()
        for earlier in superseded:
            discard_version(actor, earlier, reason=_("Superseded by version %(number)d.") % vars(version))
    run.version, run.progress = version, 1
    if version.can_be_approved and not superseded:  # QA has been told of the one that it replaces.
        text = _("%(version)s is a candidate, and waits for approval.") % {"version": version}
        notify(User.holding(Role.QA).exclude(pk=run.requested_by_id), [(version, text)])


def _version_from(run: FitRun, learned: Learned) -> ModelVersion:
    plugin, training, state = plugin_class(run.plugin), learned.training, StoredFile.store(learned.state)
    return ModelVersion(
        plugin=plugin.key,
        kind=plugin.kind,
        plugin_title=plugin.title,
        plugin_version=plugin.version,
        state_format=plugin.state_format,
        parameters=parse_parameters(plugin, run.parameters).model_dump(mode="json"),
        options=run.options,
        seed=run.seed,
        requested_by_id=run.requested_by_id,
        is_automatic=run.is_automatic,
        state=state,
        state_hash=state.sha256,
        settings=training.settings,
        learned_from=training.learned_from,
        records={model._meta.label_lower: _ranges(ids) for model, ids in training.records.items()},
        report=learned.report.model_dump(mode="json"),
    )


def _ranges(ids: Iterable[int]) -> list[list[int]]:
    ordered = np.unique(np.fromiter(ids, dtype=np.int64))
    firsts = ordered[np.diff(ordered, prepend=ordered[:1] - 2) > 1]
    lasts = ordered[np.diff(ordered, append=ordered[-1:] + 2) > 1]
    return np.column_stack([firsts, lasts]).tolist()
