"""Subjects: the records that models are fitted for. A higher app says how, with `steps.register_subject`."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from django.db import models

from analytics.contract import Plugin, Report
from frame.model_versions.installed import installed
from frame.model_versions.models import FitRun, ModelVersion
from frame.records.models import Record, User
from frame.registry import Hook


@dataclass(frozen=True)
class Training:
    """What one fit learns from."""

    data: Any
    """What the plugin's kind takes: `CaseHistory`, `LabelledCards` or `Series`."""
    learned_from: str
    """In words, such as “412 closed nonconformances, 2025-01-04 to 2026-12-30”."""
    records: Mapping[type[models.Model], Iterable[int]] = field(default_factory=dict)
    """The ids of the rows behind `data`."""
    settings: dict[str, Any] = field(default_factory=dict)
    """JSON that the version keeps and the host acts by. QA is shown each key that does not start with `_`."""
    more_report: Callable[[Any], Report] | None = None
    """Given the fitted model, returns what to add to its report. It may read the database, but not write."""


@dataclass(frozen=True)
class SubjectType(Hook):
    model: type[Record]
    kinds: tuple[str, ...]
    training: Callable[[Any, FitRun], Training]
    """Reads the subject's data for a run, or raises `UnusableData`."""
    suits: Callable[[Any, Any], bool] = lambda subject, plugin: True
    """Narrows the plugins of those kinds for one subject."""
    decides: Callable[[Any], Iterable[str]] = lambda subject: ()
    """The parameters that `training` works out from the subject and sets on the run. Nobody is asked for them."""
    settings_in_words: Callable[[dict[str, Any]], dict[str, Any]] = lambda settings: {}
    """Returns what to show in place of those settings that do not read well as they are stored."""
    on_approved: Callable[[User, ModelVersion], None] = lambda user, version: None
    """Runs in the approval's transaction with the subject locked, and may refuse it."""
    on_retired: Callable[[User, ModelVersion], None] = lambda user, version: None
    """Likewise. Where a version is replaced, it runs before its successor's `on_approved`."""
    on_left_without: Callable[[User, ModelVersion], None] = lambda user, version: None
    """Runs after `on_retired` where no version takes its place."""

    @property
    def identity(self) -> Hashable:
        return self.model


def type_of(subject: Record) -> SubjectType:
    found = SubjectType.find(type(subject))
    assert found
    return found


def is_suitable(subject: Record, plugin: type[Plugin]) -> bool:
    subject_type = type_of(subject)
    return plugin.kind in subject_type.kinds and subject_type.suits(subject, plugin)


def plugins_for(subject: Record) -> list[type[Plugin]]:
    """Return the working plugins that suit `subject`, in the order of its kinds."""
    plugins = [entry.plugin for entry in installed().values() if entry.plugin]
    suitable = [plugin for plugin in plugins if is_suitable(subject, plugin)]
    return sorted(suitable, key=lambda plugin: type_of(subject).kinds.index(plugin.kind))
