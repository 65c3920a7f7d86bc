"""The page that lists a model's records."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from django import forms
from django.contrib.admin.utils import NotRelationField, get_fields_from_path
from django.core.exceptions import FieldDoesNotExist
from django.db import models
from django.http.response import HttpResponseBase
from django.utils.text import slugify
from django.utils.translation import gettext as _
from django_filters.widgets import BooleanWidget

from frame.pages.columns import with_relations
from frame.pages.exports import export
from frame.pages.page import Request, render_page
from frame.records.display import Link, plain
from frame.site.fields import fields_of, shown_of
from frame.workflow.standing import offered_on_list

if TYPE_CHECKING:
    from frame.pages.record_admin import RecordAdmin


MAX_SEARCH_LENGTH = 200


class ListOptions(forms.Form):
    search = forms.CharField(required=False, max_length=MAX_SEARCH_LENGTH)
    ordering = forms.CharField(required=False)
    page = forms.IntegerField(required=False, min_value=1, max_value=1_000_000)


def list_page(admin: "RecordAdmin", request: Request) -> HttpResponseBase:
    options = ListOptions(request.GET)
    options.is_valid()  # An option that makes no sense is left out of `cleaned_data`.
    search, ordering = options.cleaned_data.get("search", ""), options.cleaned_data.get("ordering", "")
    page = options.cleaned_data.get("page") or 1
    filterset = admin.filterset(request.GET, admin.rows(request.user), request=request)
    rows = filterset.qs if filterset.is_valid() else filterset.queryset.none()
    rows = with_relations(admin.found_by(rows, search) if search else rows, [*admin.columns, *admin.related])
    sortable = [name for name in admin.columns if _is_sortable(admin.model, name)]
    rows = rows.order_by(*([ordering, "-id"] if ordering.removeprefix("-") in sortable else admin.ordering))
    if (file_type := request.GET.get("export")) in ("csv", "xlsx"):
        more = [name for name in admin.facts if name not in admin.columns and _is_field(admin.model, name)]
        headings = [admin.label(name) for name in (*admin.columns, *more)]
        headings += [field.label for field in fields_of(admin.model)]
        return export(slugify(admin.list_link().text), file_type, headings, _every_row(admin, rows, more))

    # One row too many tells whether there is a next page. Counting a large table would be the slowest part.
    size = admin.list_per_page
    found = list(rows[(page - 1) * size : page * size + 1])
    shown = found[:size]
    return render_page(
        request,
        "records/list.html",
        admin.list_link().text,
        admin=admin,
        steps=offered_on_list(admin.model, request.user),
        filters=_in_plain_words(filterset.form),
        search=search,
        is_narrowed=bool(search or filterset.form.has_changed()),
        applied=_applied(filterset.form, request),
        shortcuts=[(label, query, query == request.GET.urlencode()) for label, query in admin.shortcuts],
        headings=[_heading(admin.label(name), name, ordering, name in sortable) for name in admin.columns],
        rows=linked_rows(admin, shown),
        previous_page=page - 1,
        next_page=page + 1 if len(found) > size else None,
    )


def _in_plain_words(filters: forms.Form) -> forms.Form:
    """Call the absence of a choice “Any”, where the library has “Unknown” or a row of dashes."""
    for field in filters.fields.values():
        if isinstance(field.widget, BooleanWidget):
            field.widget.choices = [("", _("Any")), ("true", _("Yes")), ("false", _("No"))]
        elif getattr(field, "empty_label", None):
            field.empty_label = _("Any")  # type: ignore[attr-defined]
    return filters


def _applied(filters: forms.Form, request: Request) -> list[Link]:
    """Return each filter in force in words, as a link to the list without it."""
    links = []
    for field in filters.visible_fields():
        value = filters.cleaned_data.get(field.name)
        if value not in (None, ""):
            if isinstance(value, str) and isinstance(field.field, forms.ChoiceField):
                value = dict(field.field.choices).get(value, value)  # type: ignore[arg-type]
            others = request.GET.copy()
            for name in (field.name, "page"):
                others.pop(name, None)
            text = field.label if value is True else f"{field.label}: {plain(value)}"
            links.append(Link(text, f"?{others.urlencode()}"))
    return links


def linked_rows(admin: "RecordAdmin", records: list[Any]) -> list[list[Any]]:
    return [
        [Link(plain(first or record), record.get_absolute_url()), *rest]
        for record, (first, *rest) in zip(records, admin.cells(records), strict=True)
    ]


def _every_row(admin: "RecordAdmin", rows: models.QuerySet[Any], more: list[str]) -> Iterator[list[Any]]:
    records = with_relations(rows, more).iterator(chunk_size=1000)
    fields = fields_of(admin.model)
    while some := list(islice(records, 1000)):
        own = shown_of(admin.model, [record.pk for record in some])
        for record, cells in zip(some, admin.cells(some), strict=True):
            yield [*cells, *(admin.value(record, name) for name in more), *map(own[record.pk].get, fields)]


def _heading(label: str, name: str, ordering: str, is_sortable: bool) -> dict[str, Any]:
    direction = {name: "ascending", f"-{name}": "descending"}.get(ordering)
    next_ordering = f"-{name}" if direction == "ascending" else name
    return {"label": label, "direction": direction, "ordering": is_sortable and next_ordering}


def _is_field(model: type[models.Model], path: str) -> bool:
    try:
        return bool(get_fields_from_path(model, path))
    except (FieldDoesNotExist, NotRelationField):
        return False


def _is_sortable(model: type[models.Model], path: str) -> bool:
    fields = get_fields_from_path(model, path) if _is_field(model, path) else []
    return bool(fields) and not any(field.many_to_many or field.one_to_many for field in fields)
