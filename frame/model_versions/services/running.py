"""Carrying out a fit: read the data, let the plugin learn, and check what it returns."""

from datetime import timedelta
from functools import partial
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from analytics.contract import Fit, Progress, Report, State
from analytics.contract.trials import tried_skill
from frame.model_versions.failures import PluginFailure
from frame.model_versions.installed import plugin_class
from frame.model_versions.isolation import run_isolated
from frame.model_versions.models import FitRun, ModelVersion
from frame.model_versions.parameters import parse_parameters
from frame.model_versions.services.candidates import Learned, store_candidate
from frame.model_versions.subjects import Training, plugins_for, type_of
from frame.records.models import Record

READING_LEASE = timedelta(minutes=10)
"""Nothing renews the lease while the data is being read."""


def run_fit(run_id: int, *, isolated: bool = False) -> None:
    """Carry out a waiting fit. `isolated` gives the plugin a process of its own, and a time limit."""
    FitRun.perform(run_id, partial(_compute, isolated=isolated), store_candidate)


def _compute(run: FitRun, isolated: bool) -> Learned:
    subject = run.subject
    if run.is_automatic:
        _follow_latest(run, subject)
    run.renew(READING_LEASE, progress=0, plugin=run.plugin)
    training = type_of(subject).training(subject, run)
    learn = partial(_learn, run, training)
    if not isolated:
        return Learned(training, *learn(lambda share: None))

    def heartbeat(share: float) -> None:
        if not run.renew(progress=share):
            raise PluginFailure(_("The fit was stopped, or another worker took it over."))

    return Learned(training, *run_isolated(learn, heartbeat, settings.FIT_SECONDS))


def _follow_latest(run: FitRun, subject: Record) -> None:
    """Refit as the version in use was fitted; failing that as the latest was, or with the first plugin."""
    acting_versions = ModelVersion.of(subject).exclude(kind=ModelVersion.Kind.SELECTOR)
    if base := ModelVersion.in_use(subject) or acting_versions.last():
        run.plugin, run.parameters, run.options, run.seed = (
            base.plugin,
            base.parameters,
            base.options,
            base.seed,
        )
    elif plugins := plugins_for(subject):
        run.plugin = plugins[0].key
    else:
        raise PluginFailure(_("No installed plugin suits %(subject)s.") % {"subject": subject})


def _learn(run: FitRun, training: Training, progress: Progress) -> tuple[bytes, Report]:
    plugin = plugin_class(run.plugin)
    parameters = parse_parameters(plugin, run.parameters)
    fit = plugin.fit(training.data, parameters, run.seed, progress)
    if not (isinstance(fit, Fit) and isinstance(fit.state, State) and isinstance(fit.report, Report)):
        raise PluginFailure(_("The plugin did not return a Fit with a State and a Report."))
    content = fit.state.to_bytes()
    # From the bytes, so that a state which does not survive saving fails here, and not once it is in use.
    model = plugin(parameters, State.from_bytes(content))
    report = fit.report.model_copy()
    report.skill = report.skill or tried_skill(plugin, training.data, parameters, run.seed)
    report = _joined(report, training.more_report(model)) if training.more_report else report
    return content, Report.model_validate_json(report.model_dump_json())


def _joined(first: Report, second: Report) -> Report:
    parts: dict[str, Any] = {
        name: part + getattr(second, name) for name, part in first if isinstance(part, list)
    }
    skills = filter(None, [first.skill, second.skill])
    parts["skill"] = min(
        skills, key=lambda skill: skill.lowest - skill.guessing, default=None
    )  # The weaker counts.
    parts["skill_with"] = first.skill_with | second.skill_with
    return Report(summary=f"{first.summary} {second.summary}".strip(), **parts)
