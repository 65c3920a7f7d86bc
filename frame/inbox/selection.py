"""Some of a list's records. A figure is counted through the filters that its link applies, so the two agree."""

from dataclasses import dataclass
from datetime import date
from types import SimpleNamespace
from typing import Any

from django.contrib import admin
from django.db import models

from frame.records.models import Listed, User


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
        filterset = listing.filterset(
            self.filters, listing.rows(reader), request=SimpleNamespace(user=reader)
        )
        # The list would ignore an unknown filter, and a figure would silently count too much.
        if not (filterset.is_valid() and self.filters.keys() <= filterset.filters.keys()):
            raise ValueError(f"The list cannot apply {self.url}")
        return filterset.qs.order_by()


def select(model: type[Listed], **filters: Any) -> Selection:
    return Selection(model, {}).where(**filters)


def list_of(model: type[Listed]) -> Any:
    return admin.site.get_model_admin(model)
