"""Paging a list by a cursor, or following its changes by their position in the audit chain."""

from typing import Any

from django import forms
from django.core import signing
from django.db import models
from django.db.models import Case, Max, Q, When
from django.db.models.fields.json import KT
from django.db.models.functions import Cast
from django.utils.translation import gettext_lazy as _
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from frame.api.step_input import field_schema
from frame.records.models import AuditEntry, Record
from frame.records.refusals import Refused
from frame.records.weights import fitting, weight_of

PAGE_SIZE, MAX_PAGE_SIZE = 100, 1000
SORTABLE = (models.CharField, models.DateField, models.IntegerField, models.BooleanField)


class PageOptions(forms.Form):
    limit = forms.IntegerField(
        label=_("Records on a page"), required=False, min_value=1, max_value=MAX_PAGE_SIZE, initial=PAGE_SIZE
    )
    cursor = forms.CharField(label=_("Given in `next`"), required=False)
    ordering = forms.ChoiceField(
        label=_("A field; with `-`, descending. By default newest first"), required=False
    )
    changed_since = forms.IntegerField(
        label=_("Only what changed after this `position`. Start at 0"), required=False, min_value=0
    )

    def __init__(self, view: Any, data: Any = None) -> None:
        super().__init__(data)
        meta = view.get_serializer_class().Meta
        names = [
            field.name
            for field in meta.model._meta.concrete_fields
            if isinstance(field, SORTABLE)
            and not field.null
            and (field.name in meta.fields or field.primary_key)
        ]
        self.fields["ordering"].choices = [(sign + name,) * 2 for name in names for sign in ("", "-")]  # type: ignore[attr-defined]
        if not issubclass(meta.model, Record | AuditEntry):
            self.fields["changed_since"].widget = forms.HiddenInput()
            self.fields["changed_since"].validators = [_has_no_trail]


def _has_no_trail(position: int) -> None:
    raise Refused(_("This list is not on the audit trail, so its changes cannot be followed."))


def _size_within(size: int, weights: list[int]) -> int:
    """Shorten a page of records with long texts. Its `next` leads to the rest."""
    return size if (count := fitting(weights)) >= len(weights) else count


class Paging(BasePagination):
    def __init__(self) -> None:
        self.links: dict[str, Any] = {"next": None}

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        options = PageOptions(view, request.query_params)
        if not options.is_valid():
            raise Refused(options.errors.as_data())
        asked = options.cleaned_data
        self.url = request.build_absolute_uri()
        size = asked["limit"] or PAGE_SIZE
        if asked["changed_since"] is not None:
            return self._changes(queryset, asked["changed_since"], size, getattr(view, "changed_by", {}))
        return self._page(queryset, asked["ordering"] or "-id", asked["cursor"], size)

    def _page(self, rows: Any, ordering: str, cursor: str, size: int) -> list[Any]:
        name = ordering.removeprefix("-")
        beyond, tie_break = ("gt", "id") if name == ordering else ("lt", "-id")
        if cursor:
            try:
                value, last_id = signing.loads(cursor, salt=ordering)
            except signing.BadSignature:
                raise Refused({"cursor": _("Use the address in `next` as it is.")}) from None
            tied = Q(**{name: value, f"id__{beyond}": last_id})
            rows = rows.filter(Q(**{f"{name}__{beyond}": value}) | tied, **{f"{name}__{beyond}e": value})
        rows = rows.order_by(ordering, tie_break)
        if size > PAGE_SIZE:
            weights = list(rows.values_list("pk", weight_of(rows.model))[:size])
            size = _size_within(size, [weight for _pk, weight in weights])
        page = list(rows[: size + 1])
        if len(page) > size:
            last = page[size - 1]
            cursor = signing.dumps([str(getattr(last, name)), last.pk], salt=ordering)
            self.links["next"] = replace_query_param(self.url, "cursor", cursor)
        return page[:size]

    def _changes(self, rows: Any, since: int, size: int, links: dict[str, str]) -> list[Any]:
        # Read first: positions are given out in order, so every one up to the head is already visible.
        head = AuditEntry.objects.aggregate(head=Max("position"))["head"] or 0
        if since > head:
            raise Refused(
                {"changed_since": _("The trail ends at %(head)d. Start again from 0.") % {"head": head}}
            )
        entries = AuditEntry.objects.filter(position__gt=since, position__lte=head).order_by("position")
        table = rows.model._meta.db_table
        if rows.model is AuditEntry:
            changes = list(entries.values_list("position", "id")[:size])
        else:
            linked = [
                Case(When(table_name=link, then=Cast(KT(f"new__{column}"), models.BigIntegerField())))
                for link, column in links.items()
            ]
            changed = Case(When(table_name=table, then="row_id"), When(owner_table=table, then="owner_id"))
            entries = entries.filter(Q(table_name__in=[table, *links]) | Q(owner_table=table))
            changes = list(entries.values_list("position", changed, *linked)[:size])
        if size > PAGE_SIZE:
            touched = rows.model._base_manager.filter(
                pk__in={pk for _position, *ids in changes for pk in ids}
            )
            weights = dict(touched.values_list("pk", weight_of(rows.model)))
            size = _size_within(size, [sum(weights.pop(pk, 0) for pk in ids) for _position, *ids in changes])
            del changes[size:]
        self.links["position"] = head
        if len(changes) == size:
            self.links["position"] = changes[-1][0]
            self.links["next"] = replace_query_param(self.url, "changed_since", changes[-1][0])
        latest = {row_id: order for order, (_position, *row_ids) in enumerate(changes) for row_id in row_ids}
        return sorted(rows.filter(pk__in=latest), key=lambda row: latest[row.pk])

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, **self.links})

    def get_paginated_response_schema(self, schema: Any) -> dict[str, Any]:
        return {
            "type": "object",
            "required": ["results", "next"],
            "properties": {
                "results": schema,
                "next": {"type": "string", "nullable": True, "description": "The next page's address."},
                "position": {
                    "type": "integer",
                    "description": "With `changed_since`: its value for the next poll.",
                },
            },
        }

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        return [
            {"name": field.name, "in": "query", "required": False, "schema": field_schema(field.field)}
            for field in PageOptions(view).visible_fields()
        ]
