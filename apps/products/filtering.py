"""Filtering a list by the names that a lab knows."""

from typing import Any

import django_filters
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from apps.products.models import Batch, Characteristic
from frame.records.display import as_stored


def by_batch(path: str, *, distinct: bool = False) -> tuple[str, django_filters.Filter]:
    """Take a batch's number, or its code as the API gives it."""

    def narrow(rows: Any, name: str, text: str) -> Any:
        named = Batch.objects.filter(Q(number__iexact=text) | Q(code=as_stored(text.upper())))
        found = rows.filter(**{f"{path}__in": named})
        return rows.filter(pk__in=found.values("pk")) if distinct else found

    return "batch", django_filters.CharFilter(method=narrow, label=_("Batch number"))


def by_test_code() -> tuple[str, django_filters.Filter]:
    """Take a characteristic's code, or one of its other names."""

    def narrow(rows: Any, name: str, text: str) -> Any:
        tests = Characteristic.objects.only("code", "aliases")
        return rows.filter(characteristic__in=[test.pk for test in tests if text.casefold() in test.known_as])

    return "characteristic", django_filters.CharFilter(method=narrow, label=_("Test code"))
