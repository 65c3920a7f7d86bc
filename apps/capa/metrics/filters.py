"""The filters by which the lists show just what a metric counted."""

from datetime import date
from typing import Any

import django_filters
from django import forms
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.capa import past
from apps.capa.models import Action, AffectedBatch, Comparison, EffectivenessCheck, Nonconformance
from apps.capa.models.nonconformance import STAGES
from apps.products.models import Product
from frame.records.filtering import ConditionFilter, ListFilter
from frame.records.models import User
from frame.records.times import within
from frame.site.filtering import AreaFilter

BEFORE_ANY_REPORT = date(1899, 1, 1)


def _concerning(prefix: str) -> django_filters.Filter:
    """Filter by the product that a case names, or one whose batch it affects. `prefix` leads to the case."""

    def narrow(rows: Any, name: str, product: Product) -> Any:
        links = AffectedBatch.objects.filter(batch__product=product).exclude(decision="in_error")
        named = Nonconformance.objects.filter(product=product).values("pk")
        cases = named.union(links.order_by().values("nonconformance"))
        return rows.filter(pk__in=rows.model.objects.filter(**{f"{prefix}pk__in": cases}).values("pk"))

    return django_filters.ModelChoiceFilter(
        f"{prefix}product",
        queryset=Product.objects.all(),
        to_field_name="code",
        method=narrow,
        label=_("Product, or its batches"),
    )


def _open_on(rows: Any, name: str, day: date) -> Any:
    is_reported = within("reported_at", BEFORE_ANY_REPORT, min(day, timezone.localdate()))
    return rows.filter(is_reported, Q(status__in=STAGES) | Q(status="closed", ended_on__gt=day))


def _closed_on_time(user: User) -> Q:
    """A case cannot close before its actions are done, so it has until their due dates if it met its own."""
    allowing = Action.objects.filter(nonconformances=OuterRef("pk"), due_on__gte=OuterRef("ended_on"))
    by_its_actions = Q(Exists(allowing.exclude(status=Action.Status.CANCELLED)), ~past.ran_overdue())
    return Q(Q(ended_on__lte=F("due_on")) | by_its_actions, status="closed")


def _fell_due(user: User) -> Q:
    return Q(~Q(status=Action.Status.CANCELLED), due_on__lt=timezone.localdate(), source_system="")


FILTERS = [
    ListFilter(Nonconformance, "concerns", _concerning("")),
    ListFilter(
        Nonconformance,
        "open_on",
        django_filters.DateFilter(
            method=_open_on, label=_("Open at the end of"), widget=forms.DateInput({"type": "date"})
        ),
    ),
    ListFilter(Nonconformance, "on_time", ConditionFilter(_("Closed on time"), _closed_on_time)),
    ListFilter(
        Nonconformance,
        "likely_repeat",
        ConditionFilter(_("Proposed as a repeat"), lambda user: Comparison.is_proposed()),
    ),
    ListFilter(Action, "area", AreaFilter("nonconformances__area")),
    ListFilter(Action, "concerns", _concerning("nonconformances__")),
    ListFilter(
        Action, "fell_due", ConditionFilter(_("Planned here, and its due date has passed"), _fell_due)
    ),
    ListFilter(
        Action,
        "on_time",
        ConditionFilter(_("Done on time"), lambda user: Q(status="done", done_on__lte=F("due_on"))),
    ),
    ListFilter(EffectivenessCheck, "area", AreaFilter("action__nonconformances__area")),
    ListFilter(EffectivenessCheck, "concerns", _concerning("action__nonconformances__")),
]
