"""`{% show value %}` for any value, and `{% chart data %}`."""

import html
import re
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import zip_longest
from typing import Any

from django import forms, template
from django.contrib import admin
from django.forms.utils import flatatt
from django.template.defaultfilters import linebreaksbr
from django.utils.html import format_html, format_html_join, json_script
from django.utils.safestring import SafeString

from analytics.contract import Chart
from frame.records.display import Badge, Link, plain
from frame.records.models import Listed

register = template.Library()
CODE = re.compile(r"[A-Z]+-[A-Z0-9-]{1,16}( [A-Za-z0-9-]{1,12})?")
"""A record's number or a batch's code, which a narrow column must not break at its hyphens."""
RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")
SHORT, LONG = 14, 28
"""A link of up to `SHORT` characters is never broken. A text of more than `LONG` needs room, or may be broken."""


@register.simple_tag(takes_context=True)
def show(context: Any, value: Any) -> str:
    """Render a value. A record becomes a link for those who may read it."""
    user = context["request"].user
    match value:
        case SafeString():
            return value
        case Badge():
            style = f"{value.tone} long" if is_long(str(value)) else value.tone
            return format_html('<span class="badge {}">{}</span>', style, value.text)
        case Link():
            return _link(value.url, show(context, value.text))
        case Listed() if admin.site.is_registered(type(value)) and user.has_role(*value.readers):
            return _link(value.get_absolute_url(), str(value))
        case date():
            return format_html("<time>{}</time>", plain(value))
        case list() | tuple() if value:
            separator = " " if isinstance(value[0], Badge) else ", "
            return format_html_join(separator, "{}", ((show(context, item),) for item in value))
    return _lines(plain(value) or "—")


@register.simple_tag(takes_context=True)
def table_rows(context: Any, rows: Iterable[Iterable[Any]]) -> str:
    """Render a table's body. A loop in the template would take twice as long."""

    def cell(value: Any) -> str:
        return ('<td class="long">' if is_long(value) else "<td>") + show(context, value) + "</td>"

    return SafeString("".join(f"<tr>{''.join(map(cell, row))}</tr>" for row in rows))


@register.simple_tag
def attributes(given: dict[str, Any]) -> str:
    return flatatt(given) if given else ""


@register.simple_tag
def options(choices: Iterable[dict[str, Any]]) -> str:
    parts = ((each["value"], attributes(each["attrs"]), each["label"]) for each in choices)
    return format_html_join("", '<option value="{}"{}>{}</option>', parts)


@register.simple_tag
def checkboxes(choices: Iterable[dict[str, Any]]) -> str:
    line = '<div><label for="{}"><input type="checkbox" name="{}" value="{}"{}> {}</label></div>'
    parts = (
        (each["attrs"].get("id", ""), each["name"], each["value"], attributes(each["attrs"]), each["label"])
        for each in choices
    )
    return format_html_join("\n", line, parts)


def _lines(text: str) -> str:
    """Give each line its own direction, or a code amid Arabic would put the words around it in the wrong order."""
    if RIGHT_TO_LEFT.search(text):
        return format_html_join(SafeString("<br>"), "<bdi>{}</bdi>", zip(text.splitlines()))
    if "\n" not in text and "\r" not in text:
        return SafeString(html.escape(text))
    return linebreaksbr(text, autoescape=True)


def _link(url: str, text: str) -> str:
    if len(text) <= SHORT or CODE.fullmatch(text):
        return format_html('<a class="code" href="{}">{}</a>', url, text)
    return format_html('<a href="{}">{}</a>', url, text)


def is_long(value: Any) -> bool:
    return isinstance(value, str) and len(value) > LONG


@register.filter
def need_attention(fields: Iterable[forms.BoundField]) -> bool:
    """Whether any field is refused, must still be filled in, or differs from its default."""
    return any(
        field.errors or (field.field.required and field.value() in (None, "")) or _is_changed(field)
        for field in fields
    )


def _is_changed(field: forms.BoundField) -> bool:
    return bool(field.value()) and field.field.has_changed(field.field.initial, field.value())


@register.simple_tag
def filled_columns(columns: Sequence[Any], rows: Sequence[Sequence[Any]]) -> list[list[Any]]:
    """Return the headings and then the rows, without the columns that are empty throughout."""
    filled = {
        place
        for place, values in enumerate(zip_longest(*rows))
        if any(value not in (None, "", []) for value in values)
    }
    return [[value for place, value in enumerate(row) if place in filled] for row in (columns, *rows)]


@register.simple_tag
def chart(data: Chart, links: list[str] | None = None) -> str:
    """Draw a chart. `links` holds the address that a click on each x value leads to."""
    return format_html(
        '<figure class="chart"><figcaption>{}</figcaption><div><canvas role="img" aria-label="{}"></canvas></div>'
        '<p class="help">{}</p>{}</figure>',
        data.title,
        data.title,
        data.help,
        json_script(data.model_dump(mode="json") | {"links": links}),
    )
