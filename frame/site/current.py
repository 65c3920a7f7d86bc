"""The site's set-up as a process holds it. One query for each request says whether it still stands."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar
from uuid import UUID, uuid4

from django.conf import settings

from frame.records.tables import select
from frame.registry import Hook, Listener
from frame.site.models import SiteField, SiteSettings, StepRule

H = TypeVar("H", bound=Hook)


@dataclass(frozen=True)
class Rule:
    roles: tuple[Any, ...]
    teams: list[str]
    members: set[int]


class Site:
    def __init__(self, row: SiteSettings) -> None:
        self.edition, self.logo, self.prefixes = row.edition, row.logo_id, row.prefixes
        self._name = row.name
        self.words = tuple((key, *forms) for key, forms in row.words.items())
        self.switched_off = set(row.switched_off)
        self.rules = {}
        for rule in StepRule.objects.prefetch_related("teams__members"):
            if (teams := list(rule.teams.all())) or rule.roles:
                members = {member.pk for team in teams for member in team.members.all()}
                self.rules[rule.step] = Rule(tuple(rule.roles), [team.name for team in teams], members)
        self._fields = defaultdict(list)
        for field in SiteField.objects.all():
            self._fields[field.record_type].append(field)

    @property
    def name(self) -> str:
        return self._name or settings.SITE_NAME

    def fields_of(self, model: Any) -> list[SiteField]:
        """Return a model's own fields, those no longer in use too."""
        return self._fields.get(model._meta.label_lower, [])

    def runs(self, app: str) -> bool:
        return app not in self.switched_off


_held: ContextVar[list[Site] | None] = ContextVar("site", default=None)


def site() -> Site:
    if held := _held.get():
        return held[0]
    [(edition,)] = select("SELECT edition FROM site_sitesettings")
    current = _load(edition)
    if held is not None:
        held.append(current)
    return current


@lru_cache(maxsize=1)
def _load(edition: UUID) -> Site:
    return Site(SiteSettings.objects.get())


@contextmanager
def held_site() -> Iterator[None]:
    """Ask for the set-up at most once within a request or a job."""
    reset = _held.set([])
    try:
        yield
    finally:
        _held.reset(reset)


def site_changed() -> None:
    SiteSettings.objects.update(edition=uuid4())
    if held := _held.get():
        held.clear()


class BeforeSwitchingOff(Listener):
    """Called with the labels of the apps that the site is about to switch off. It may raise `Refused`."""


def active(hooks: list[H]) -> list[H]:
    """Leave out the hooks of apps that the site has switched off."""
    runs = site().runs
    return [hook for hook in hooks if runs(hook.app)]
