"""The plugins in the entry-point group `qms.plugins`. Each is imported on first use, once a process."""

import inspect
import subprocess
import sys
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from django.utils.translation import gettext as _

from analytics.contract import Advisor, Classifier, Monitor, Parameters, Plugin, Selector
from frame.model_versions.failures import PluginFailure, ending, explain

GROUP = "qms.plugins"
OWN_PACKAGE = "pharma-qms"
IMPORT_SECONDS = 20
_SURVIVED = 77
# An exception is let pass, since the real import reports it in full.
_TRIAL = f"""
import contextlib, importlib, os, sys
module, *sys.path = sys.argv[1:]
with contextlib.suppress(Exception):
    importlib.import_module(module)
os._exit({_SURVIVED})
"""


@dataclass
class Installed:
    key: str
    entries: list[EntryPoint]

    @cached_property
    def package(self) -> str:
        return ", ".join(f"{entry.dist.name} {entry.dist.version}" for entry in self.entries if entry.dist)

    @property
    def plugin(self) -> type[Plugin] | None:
        return self._loaded[0]

    @property
    def error(self) -> str:
        return self._loaded[1]

    @property
    def schema(self) -> dict[str, Any] | None:
        return self.plugin.parameters_model.model_json_schema(by_alias=False) if self.plugin else None

    @cached_property
    def _loaded(self) -> tuple[type[Plugin] | None, str]:
        try:
            if len(self.entries) > 1:
                raise PluginFailure(_("Several packages use this key. Uninstall all but one."))
            _try_import_apart(self.entries[0])
            return _checked(self.key, self.entries[0].load()), ""
        except Exception as error:
            return None, explain(error)


@cache
def installed() -> dict[str, Installed]:
    found: dict[str, Installed] = {}
    # The product's own come first, so that installing another changes no default.
    for entry in sorted(entry_points(group=GROUP), key=lambda entry: not _is_own(entry)):
        found.setdefault(entry.name, Installed(entry.name, [])).entries.append(entry)
    return found


def plugin_class(key: str) -> type[Plugin]:
    """Return the plugin, or raise `PluginFailure` with the reason."""
    entry = installed().get(key)
    if entry is None:
        raise PluginFailure(_("The plugin “%(key)s” is not installed.") % {"key": key})
    if entry.plugin is None:
        raise PluginFailure(
            _("The plugin “%(key)s” does not load. %(error)s") % {"key": key, "error": entry.error}
        )
    return entry.plugin


def _is_own(entry: EntryPoint) -> bool:
    return bool(entry.dist and entry.dist.name == OWN_PACKAGE)


def _try_import_apart(entry: EntryPoint) -> None:
    """Import another package's module in a throwaway process, where a crash or a hang does no harm."""
    if entry.module in sys.modules or _is_own(entry):
        return
    command = [sys.executable, "-c", _TRIAL, entry.module, *sys.path]
    silent = subprocess.DEVNULL
    try:
        trial = subprocess.run(command, stdin=silent, stdout=silent, stderr=silent, timeout=IMPORT_SECONDS)
    except subprocess.TimeoutExpired:
        message = _("Importing it had not finished after %(seconds)g s.")
        raise PluginFailure(message % {"seconds": IMPORT_SECONDS}) from None
    if trial.returncode != _SURVIVED:
        raise PluginFailure(_("Importing it ends the process (%(how)s).") % {"how": ending(trial.returncode)})


def _checked(key: str, plugin: object) -> type[Plugin]:
    if not (inspect.isclass(plugin) and issubclass(plugin, Advisor | Classifier | Monitor | Selector)):
        raise PluginFailure(_("It is not a subclass of Advisor, Classifier, Monitor or Selector."))
    texts = ("key", "title", "description", "version")
    lacking = [name for name in texts if not isinstance(getattr(plugin, name, None), str)]
    if lacking := [*lacking, *sorted(plugin.__abstractmethods__)]:
        raise PluginFailure(_("Its class lacks: %(names)s.") % {"names": ", ".join(lacking)})
    if plugin.key != key:
        raise PluginFailure(_("Its key, “%(key)s”, is not its entry point's name.") % {"key": plugin.key})
    if not issubclass(plugin.parameters_model, Parameters):
        raise PluginFailure(_("Its parameters_model is not a subclass of Parameters."))
    plugin.parameters_model.model_json_schema()  # The form and the API's description are made from it.
    return plugin
