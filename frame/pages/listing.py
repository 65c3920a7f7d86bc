"""The page that lists a model's records."""

from typing import TYPE_CHECKING, Any

from django import forms
from django.contrib.admin.utils import get_fields_from_path
from django.core.exceptions import ValidationError
from django.db import models
from django.http.response import HttpResponseBase
from django.utils.text import capfirst, slugify
from django.utils.translation import gettext as _
from django_filters.widgets import BooleanWidget

from frame.pages.any_field import (
    MOST_TESTS,
    TESTS,
    FieldTest,
    is_field_path,
    narrowed,
    stored_fields,
    tests_in,
)
from frame.pages.chosen_columns import Columns
from frame.pages.every_row import every_row
from frame.pages.exports import export
from frame.pages.page import Request, render_page
from frame.records.display import Link, plain
from frame.site.kept_rows import Kept
from frame.site.models import SavedView
from frame.workflow.standing import offered_on_list

if TYPE_CHECKING:
    from frame.pages.record_admin import RecordAdmin


MAX_SEARCH_LENGTH, MOST_CHOICES = 200, 300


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
    tests, problems = [], []
    try:
        tests = tests_in(request.GET)
        rows = narrowed(rows, tests)
    except ValidationError as refusal:
        rows, problems = rows.none(), refusal.messages
    file_type = request.GET.get("export")
    columns = Columns(admin, request.GET.getlist("show"), is_export=file_type in ("csv", "xlsx"))
    rows = columns.fetched(admin.found_by(rows, search) if search else rows)
    sortable = [name for name in columns.names if _is_sortable(admin.model, name)]
    rows = rows.order_by(*([ordering, "-id"] if ordering.removeprefix("-") in sortable else admin.ordering))
    if file_type in ("csv", "xlsx"):
        return export(slugify(admin.list_link().text), file_type, columns.headings, every_row(columns, rows))

    # One row too many tells whether there is a next page. Counting a large table would be the slowest part.
    size = admin.list_per_page
    found = list(rows[(page - 1) * size : page * size + 1])
    shown, asked = found[:size], request.GET.urlencode()
    views = list(Kept(request.user.pk, _saved_views, (admin.opts.label_lower,)))
    return render_page(
        request,
        "records/list.html",
        admin.list_link().text,
        admin=admin,
        steps=offered_on_list(admin.model, request.user),
        filters=_in_plain_words(filterset.form),
        search=search,
        is_narrowed=bool(tests or search or filterset.form.has_changed()),
        applied=[*_applied(filterset.form, request), *_tested([] if problems else tests, columns, request)],
        shortcuts=[(label, query, query == asked) for label, query in (*admin.shortcuts, *views)],
        headings=[
            _heading(label, name, ordering, name in sortable)
            for name, label in zip(columns.names, columns.headings, strict=True)
        ],
        rows=_linked(shown, columns.cells(shown)),
        columns=columns,
        field_choices=[(name, columns.labels[name]) for name in stored_fields(admin.model)],
        test_choices=TESTS,
        tests=[*tests, FieldTest("", "", "")][:MOST_TESTS],
        problems=problems,
        save_url=SavedView.list_url("add", record_type=admin.opts.label_lower, query=asked) if asked else "",
        views_url=SavedView.list_url() if views else "",
        first_row=(page - 1) * size + 1,
        last_row=(page - 1) * size + len(shown),
        previous_page=page - 1,
        next_page=page + 1 if len(found) > size else None,
    )


def _saved_views(user: int, record_type: str) -> Any:
    views = SavedView.objects.filter(models.Q(owner=user) | models.Q(is_shared=True), record_type=record_type)
    return views.values_list("name", "query")


def _in_plain_words(filters: forms.Form) -> forms.Form:
    """Call the absence of a choice “Any”, where the library has “Unknown” or a row of dashes."""
    for field in filters.fields.values():
        if isinstance(field.widget, BooleanWidget):
            field.widget.choices = [("", _("Any")), ("true", _("Yes")), ("false", _("No"))]
        elif getattr(field, "empty_label", None):
            field.empty_label = _("Any")  # type: ignore[attr-defined]
        if isinstance(field, forms.ModelChoiceField) and field.to_field_name not in (None, "pk", "id"):
            _list_or_ask(field)
    return filters


def _list_or_ask(field: Any) -> None:
    """Offer the records to choose from, or ask for the code if there are too many to look through."""
    records = list(field.queryset[: MOST_CHOICES + 1])
    if len(records) > MOST_CHOICES:
        code = field.queryset.model._meta.get_field(field.to_field_name).verbose_name
        field.widget = forms.TextInput({"placeholder": capfirst(code)})
    else:
        named = [(field.prepare_value(each), field.label_from_instance(each)) for each in records]
        field.widget.choices = [("", field.empty_label), *named]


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


def _tested(tests: list[FieldTest], columns: Columns, request: Request) -> list[Link]:
    """Return each condition on a field in words, as a link to the list without it."""
    links = []
    for each in tests:
        others = request.GET.copy()
        others.pop("page", None)
        for part in ("field", "test", "value"):
            others.setlist(part, [getattr(other, part) for other in tests if other is not each])
        links.append(Link(each.in_words(columns.labels[each.field]), f"?{others.urlencode()}"))
    return links


def linked_rows(admin: "RecordAdmin", records: list[Any]) -> list[list[Any]]:
    return _linked(records, admin.cells(records))


def _linked(records: list[Any], cells: list[list[Any]]) -> list[list[Any]]:
    return [
        [Link(plain(first or record), record.get_absolute_url()), *rest]
        for record, (first, *rest) in zip(records, cells, strict=True)
    ]


def _heading(label: str, name: str, ordering: str, is_sortable: bool) -> dict[str, Any]:
    direction = {name: "ascending", f"-{name}": "descending"}.get(ordering)
    next_ordering = f"-{name}" if direction == "ascending" else name
    return {"label": label, "direction": direction, "ordering": is_sortable and next_ordering}


def _is_sortable(model: type[models.Model], path: str) -> bool:
    fields = get_fields_from_path(model, path) if is_field_path(model, path) else []
    return bool(fields) and not any(field.many_to_many or field.one_to_many for field in fields)
