"""The boxes on a record's page. A higher app can add one to a lower app's record."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import models
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from frame.evidence.photos import is_photo
from frame.pages.columns import with_relations
from frame.records.display import Link, label_of, value_of
from frame.records.models import Attachment, Comment, Listed, Record, Signature, User
from frame.registry import Hook, register
from frame.site.kept_rows import Kept
from frame.workflow.standing import Standing

MAX_ROWS = 100
LATEST = 15


@dataclass(frozen=True)
class Panel:
    title: Any
    template: str
    context: dict[str, Any] = field(default_factory=dict)
    """The template reads it as `panel.context`."""
    help: Any = ""
    links: Sequence[Link] = ()


PanelMaker = Callable[[Any, User], Panel | None]


@dataclass(frozen=True)
class PanelHook(Hook):
    model: type[Listed]
    order: int
    make: PanelMaker


def panel(model: type[Listed], order: int = 50) -> Callable[[PanelMaker], PanelMaker]:
    """Show `maker(record, user)` on a model's page. An order below 0 puts it above the record's facts."""

    def decorate(maker: PanelMaker) -> PanelMaker:
        register(PanelHook(model, order, maker), module=maker.__module__)
        return maker

    return decorate


def table(
    title: Any, columns: Sequence[Any], rows: Iterable[Sequence[Any]], empty: Any = "", **more: Any
) -> Panel | None:
    """Make a panel of values, records, badges and links. Without rows it says `empty`, or is left out."""
    rows = list(rows)
    if not rows and not empty:
        return None
    return Panel(
        title, "records/table_panel.html", {"columns": columns, "rows": rows, "empty": empty}, **more
    )


def charts_panel(
    title: Any, columns: Sequence[Any], rows: Sequence[Sequence[Any]], charts: Sequence[Any], **more: Any
) -> Panel | None:
    """Make a table with charts under it. Without rows it is left out."""
    context = {"columns": columns, "rows": rows, "charts": charts}
    return Panel(title, "records/charts_panel.html", context, **more) if rows else None


def records_table(
    title: Any, records: models.QuerySet[Any] | Kept, fields: Sequence[str], **more: Any
) -> Panel | None:
    """Make a table of some fields of records. The field `self` is the record, as a link."""
    shown = list(
        records.then(_first, tuple(fields)) if isinstance(records, Kept) else _first(records, fields)
    )
    if not shown:
        return table(title, [], [], **more)
    model = type(shown[0])
    if len(shown) > MAX_ROWS:
        more["help"] = _("Only the first %(count)d are shown here.") % {"count": MAX_ROWS}
    columns = [
        capfirst(model._meta.verbose_name) if name == "self" else label_of(model, name) for name in fields
    ]
    rows = [[row if name == "self" else value_of(row, name) for name in fields] for row in shown[:MAX_ROWS]]
    return table(title, columns, rows, **more)


def _first(records: models.QuerySet[Any], fields: Sequence[str]) -> models.QuerySet[Any]:
    return with_relations(records, fields)[: MAX_ROWS + 1]


def kept_about(model: Any, record: Listed) -> Kept:
    """Return `model.of(record)`, for a page."""
    return Kept(record.pk, lambda pk, model, about: model.of(about(pk=pk)), (model, type(record)))


def latest_table(
    title: Any, records: models.QuerySet[Any], fields: Sequence[str], list_url: str
) -> Panel | None:
    """Show the first few of many records, with a link to the list of them all."""
    shown = records.filter(pk__in=list(records.values_list("pk", flat=True)[:LATEST]))
    return records_table(title, shown, fields, links=[Link(_("Show all"), list_url)])


def panels_of(record: Listed, user: User, facts: Panel, *, with_evidence: bool = True) -> list[Panel]:
    made = [(each.order, each.make(record, user)) for each in PanelHook.all() if each.model is type(record)]
    made += [(0, facts), (-10, _standing(record, user))]
    panels = [panel for _order, panel in sorted(made, key=lambda pair: pair[0])]
    if with_evidence and isinstance(record, Record):
        panels += _evidence(record)
    return [panel for panel in panels if panel]


def _standing(record: Any, user: User) -> Panel | None:
    standing = Standing.for_page(record, user)
    if not standing.workflow:
        return None
    rows = [[each.text, str(each.who or ""), each.record] for each in standing.needed_next()]
    stages = list(standing.workflow.stages)
    if not (rows or stages):
        return None
    if stages and record.status not in stages:
        stages[-1] = record.status
    labels = dict(record._meta.get_field("status").flatchoices)
    context = {
        "stages": [(labels[stage], stage == record.status) for stage in stages],
        "columns": [_("Needed next"), _("From"), _("Where")],
        "rows": rows,
        "empty": _("Nothing more is needed."),
    }
    return Panel(getattr(record, "title", "") or _("Where it stands"), "records/standing_panel.html", context)


def _attachments(record: Record) -> Panel | None:
    attachments = list(kept_about(Attachment, record).then(_with_user))
    context = {
        "columns": [_("File"), _("By"), _("Time")],
        "rows": [[Link(row.name, row.download_url), str(row.user), row.at] for row in attachments],
        "photos": [row for row in attachments if is_photo(row)],
    }
    return Panel(_("Attachments"), "records/attachments_panel.html", context) if attachments else None


def _evidence(record: Record) -> list[Panel | None]:
    return [
        _attachments(record),
        table(
            _("Comments"),
            [_("Comment"), _("By"), _("Time")],
            ([row.text, str(row.user), row.at] for row in kept_about(Comment, record).then(_with_user)),
        ),
        signatures_table(kept_about(Signature, record).then(lambda rows: rows.defer("snapshot"))),
    ]


def signatures_table(signatures: Iterable[Signature]) -> Panel | None:
    rows = ([each.meaning, each.full_name, each.at, each.reason] for each in signatures)
    return table(_("Signatures"), [_("Meaning"), _("Signed by"), _("Time"), _("Reason")], rows)


def _with_user(rows: models.QuerySet[Any]) -> models.QuerySet[Any]:
    return rows.select_related("user")
