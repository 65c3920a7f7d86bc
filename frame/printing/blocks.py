"""What a document is made of. Each block is plain data, which `document.typ` lays out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import models
from django.utils.translation import gettext as _

from frame.pages.columns import with_relations
from frame.records.display import Badge, label_of, plain, value_of

Block = dict[str, Any]
MOST_LISTED, MOST_COUNTED = 1000, 300


@dataclass(frozen=True)
class Document:
    title: Any
    subject: str
    blocks: Sequence[Block | None]
    watermark: Any = ""
    """Across every page of one that must not pass for a final document."""


@dataclass(frozen=True)
class Noted:
    """A value with small print under it."""

    value: Any
    note: Any


def _cell(value: Any) -> dict[str, str]:
    if isinstance(value, Noted):
        return _cell(value.value) | {"note": plain(value.note)}
    return {"text": plain(value), "tone": value.tone if isinstance(value, Badge) else "", "note": ""}


def heading(text: Any, level: int = 1) -> Block:
    return {"kind": "heading", "text": plain(text), "level": level}


def paragraph(text: Any) -> Block:
    return {"kind": "paragraph", "text": plain(text)}


def remark(text: Any) -> Block:
    return {"kind": "remark", "text": plain(text)}


def notice(title: Any, lines: Iterable[Any] = (), tone: str = "bad") -> Block:
    return {"kind": "notice", "text": plain(title), "lines": [plain(line) for line in lines], "tone": tone}


def facts(pairs: Iterable[tuple[Any, Any]], columns: int = 2) -> Block | None:
    """Lay out labelled values. Empty ones are left out."""
    filled = [{"label": plain(label), "value": _cell(value)} for label, value in pairs if plain(value)]
    return {"kind": "facts", "facts": filled, "columns": columns} if filled else None


def facts_of(record: models.Model, *paths: str, columns: int = 2) -> Block | None:
    return facts(((label_of(type(record), path), value_of(record, path)) for path in paths), columns)


def written(record: models.Model, *names: str) -> Iterator[Block]:
    """Lay out long texts of a record, each under its label."""
    for name in names:
        yield heading(label_of(type(record), name))
        yield paragraph(text) if (text := getattr(record, name)) else remark(_("Nothing was written."))


def table(columns: Mapping[Any, float], rows: Iterable[Sequence[Any]], empty: Any = None) -> Block:
    """Lay out rows under `columns`, which gives each heading its share of the width."""
    cells = [[_cell(value) for _heading, value in zip(columns, row, strict=True)] for row in rows]
    if not cells:
        return remark(empty or _("None."))
    headings = [plain(name) for name in columns]
    return {"kind": "table", "headings": headings, "widths": list(columns.values()), "rows": cells}


def records_table(
    records: models.QuerySet[Any], fields: Mapping[str, float], most: int | None = None
) -> Block:
    """Lay out fields of records; `self` is the record's name. Past `most`, say how many are left out."""
    model = records.model
    columns = {
        model._meta.verbose_name.capitalize() if path == "self" else label_of(model, path): share
        for path, share in fields.items()
    }
    shown = list(with_relations(records, fields)[:most])
    block = table(
        columns, ([row if path == "self" else value_of(row, path) for path in fields] for row in shown)
    )
    if len(shown) == most and (total := records.count()) > len(shown):
        words = _("The first %(shown)d of %(total)d are listed. The figures count them all.")
        block["after"] = words % {"shown": most, "total": total}
    return block


def listing(records: models.QuerySet[Any], order: str, fields: Mapping[str, float]) -> Block:
    """Lay out records of which there may be too many to print."""
    return records_table(records.order_by(order, "pk"), fields, MOST_LISTED)


def counted_table(records: models.QuerySet[Any], fields: Mapping[str, float], by: str) -> list[Block | None]:
    """Lay out records that may run to thousands. If some are left out, count them all by the choices of `by`."""
    block = records_table(records, fields, MOST_COUNTED)
    if "after" not in block:
        return [block]
    labels = dict(records.model._meta.get_field(by).flatchoices)
    counts = records.order_by(by).values_list(by).annotate(count=models.Count("pk"))
    return [facts((labels.get(value, _("Not given")), count) for value, count in counts), block]
