"""Turning a stored version back into a working model."""

import hashlib
from typing import Any

from django.utils.translation import gettext as _

from analytics.contract import Parameters, Plugin, State
from frame.model_versions.failures import PluginFailure, explain
from frame.model_versions.installed import plugin_class
from frame.model_versions.models import ModelVersion
from frame.model_versions.parameters import parse_parameters
from frame.records.models import StoredFile
from frame.records.refusals import Refused

# One model for each subject, so that a replaced version's memory is given back.
_loaded: dict[tuple[str, int], tuple[tuple[Any, ...], Plugin]] = {}


def load_model(version: ModelVersion) -> Any:
    """Return the version's plugin, ready to act, or raise `PluginFailure`. A process loads it once."""
    plugin, parameters = _resolve(version)
    subject, identity = (version.record_table, version.record_id), (plugin, parameters, version.state_hash)
    known = _loaded.get(subject)
    if known is None or known[0] != identity:
        content = read_state(version)
        try:
            known = _loaded[subject] = identity, plugin(parameters, State.from_bytes(content))
        except Exception as error:
            message = _("%(version)s could not be loaded. %(error)s")
            raise PluginFailure(message % {"version": version, "error": explain(error)}) from error
    return known[1]


def problem_with(version: ModelVersion) -> str:
    """Say why the installed plugins cannot run `version`, without reading its state. Empty if they can."""
    try:
        _resolve(version)
    except PluginFailure as failure:
        return str(failure)
    return ""


def read_state(version: ModelVersion) -> bytes:
    content = StoredFile(pk=version.state_hash).read()
    if hashlib.sha256(content).hexdigest() != version.state_hash:
        message = _(
            "The stored state of %(version)s does not match its hash. Restore a backup, or fit again."
        )
        raise PluginFailure(message % {"version": version})
    return content


def _resolve(version: ModelVersion) -> tuple[type[Plugin], Parameters]:
    if version.state_id is None:
        raise PluginFailure(_("%(version)s was discarded, and its state with it.") % {"version": version})
    plugin = plugin_class(version.plugin)
    facts = {"key": plugin.key, "now": plugin.version, "then": version.plugin_version}
    if (plugin.kind, plugin.state_format) != (version.kind, version.state_format):
        message = _(
            "The plugin “%(key)s” %(now)s has changed its state format, and cannot read this model from "
            "%(then)s. Fit a new version, or install %(then)s again."
        )
        raise PluginFailure(message % facts)
    try:
        return plugin, parse_parameters(plugin, version.parameters)
    except Refused as refusal:
        message = _("The plugin “%(key)s” %(now)s no longer takes this model's parameters: %(why)s")
        raise PluginFailure(message % (facts | {"why": explain(refusal)})) from refusal
