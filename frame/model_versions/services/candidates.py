"""Keeping what a fit learned, as a candidate version."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from django.core.cache import cache
from django.db.models import Max
from django.utils.translation import gettext_lazy as _

from analytics.contract import Report
from frame.model_versions.evidence import no_better_than_guessing
from frame.model_versions.installed import plugin_class
from frame.model_versions.models import FitRun, ModelVersion
from frame.model_versions.parameters import parse_parameters
from frame.model_versions.services.versions import discard_version
from frame.model_versions.subjects import Training
from frame.notifications.outgoing import notify
from frame.phrases import Phrase
from frame.records.acting import acting, system_user
from frame.records.models import StoredFile
from frame.workflow.steps import step_named

READING_SECONDS = 3600
WAITS = Phrase("model.candidate", _("%(version)s is a candidate, and waits for approval."))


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
            if cache.get(_reading_key(earlier)):
                continue
            discard_version(actor, earlier, reason=_("Superseded by version %(number)d.") % vars(version))
    run.version, run.progress = version, 1
    was_told = any(not no_better_than_guessing(earlier) for earlier in superseded)
    if version.can_be_approved and not was_told and not no_better_than_guessing(version):
        approvers = step_named(ModelVersion, "approve").people().exclude(pk=run.requested_by_id)
        notify(approvers, [(version, WAITS % {"version": version})])


def keep_for_its_reader(version: ModelVersion) -> None:
    """Keep a refit from discarding an automatic candidate that someone may be about to sign."""
    cache.set(_reading_key(version), True, READING_SECONDS)


def _reading_key(version: ModelVersion) -> str:
    return f"reading-model-version-{version.pk}"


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
