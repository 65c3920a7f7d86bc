"""Any record's page as a PDF, so that a record type has one without writing it."""

from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from frame.pages.panels import Panel, panels_of
from frame.printing import blocks
from frame.printing.blocks import Block, Document
from frame.printing.evidence import Evidence
from frame.records.display import plain
from frame.records.models import Record, User


def printout(record: Record, user: User) -> Document:
    """Give what `user` sees on the record's page, with its signatures and its trail."""
    listing: Any = admin.site.get_model_admin(type(record))
    record, evidence = listing.find(user, record.pk), Evidence([record])
    panels = panels_of(record, user, listing.details(record), with_evidence=False)
    content = [
        blocks.facts((listing.label(name), listing.value(record, name)) for name in listing.badges),
        *(block for panel in panels for block in _printed(panel)),
        *evidence.comments_and_attachments(),
        *evidence.signatures(),
        *evidence.trail_table(),
    ]
    return Document(capfirst(record._meta.verbose_name), str(record), content)


def _printed(panel: Panel) -> Iterator[Block | None]:
    yield blocks.heading(panel.title)
    shown = panel.context
    if "facts" in shown:
        yield blocks.facts(shown["facts"])
    elif "columns" in shown and "rows" in shown:
        # Spaces keep apart two columns with the same heading.
        columns = {plain(name) + " " * index: 1.0 for index, name in enumerate(shown["columns"])}
        yield blocks.table(columns, shown["rows"], shown.get("empty"))
    else:
        yield blocks.remark(_("This part is only on the record's page."))
    if panel.help:
        yield blocks.remark(panel.help)
