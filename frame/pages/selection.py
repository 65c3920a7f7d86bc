"""Some of a list's records. A figure is counted through the filters that its link applies, so the two agree."""

from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

from django.contrib import admin
from django.db import models

from frame.records.models import Listed, User
from frame.site.statements import count_each, statement


@dataclass(frozen=True)
class Selection:
    model: type[Listed]
    filters: dict[str, str]

    def where(self, **filters: Any) -> "Selection":
        added = {
            name: str(value).lower() if isinstance(value, bool) else str(value)
            for name, value in filters.items()
        }
        return Selection(self.model, self.filters | added)

    def during(self, field: str, first_day: date, last_day: date) -> "Selection":
        return self.where(**{f"{field}_after": first_day, f"{field}_before": last_day})

    @property
    def url(self) -> str:
        return self.model.list_url(**self.filters)

    def rows(self, user: User | None = None) -> models.QuerySet[Any]:
        """Return what the list shows to `user`. Without one, it is the list of someone who sees every record."""
        reader = user or User(is_system=True)
        listing = list_of(self.model)
        applied = _only(listing.filterset, tuple(self.filters))
        filterset = applied(self.filters, listing.rows(reader), request=SimpleNamespace(user=reader))
        # The list would ignore an unknown filter, and a figure would silently count too much.
        if not (filterset.is_valid() and self.filters.keys() <= filterset.filters.keys()):
            raise ValueError(f"The list cannot apply {self.url}")
        return filterset.qs.order_by()

    def count(self) -> int:
        name = (self.model, *self.filters.items())
        return count_each([statement(name, User(is_system=True), self.rows)])[0]


@lru_cache(maxsize=500)
def _only(filterset: Any, names: tuple[str, ...]) -> Any:
    """Leave out the other filters, each of which would be copied and given a form field."""
    narrowed = type(filterset)(filterset.__name__, (filterset,), {})
    narrowed.base_filters = {name: each for name, each in filterset.base_filters.items() if name in names}
    return narrowed


def select(model: type[Listed], **filters: Any) -> Selection:
    return Selection(model, {}).where(**filters)


def list_of(model: type[Listed]) -> Any:
    return admin.site.get_model_admin(model)
