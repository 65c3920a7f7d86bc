"""Filtering a list by where its records are."""

from typing import Any

import django_filters
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from frame.site.models import Area


class AreaFilter(django_filters.ModelChoiceFilter):
    """An area includes its rooms. `path` leads from the list's record to its area."""

    def __init__(self, path: str = "area") -> None:
        super().__init__(path, queryset=Area.objects.all(), to_field_name="code", label=_("Area or room"))

    def filter(self, rows: Any, area: Area | None) -> Any:
        if not area:
            return rows
        places = Area.objects.filter(Q(pk=area.pk) | Q(within=area))
        found = {f"{self.field_name}__in": places}
        if "__" not in self.field_name:
            return rows.filter(**found)
        # A path through several related records would give a row for each.
        return rows.filter(pk__in=rows.model._base_manager.filter(**found).values("pk"))
