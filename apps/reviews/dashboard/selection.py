"""Some of a list's records. A figure is counted through the filters that its link applies, so the two agree."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlencode

from django.contrib import admin
from django.db import models
from django.urls import reverse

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

    @property
    def url(self) -> str:
        return f"{list_url(self.model)}?{urlencode(self.filters)}"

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


def list_url(model: type[Listed]) -> str:
    return reverse(f"admin:{list_of(model).url_name('changelist')}")
