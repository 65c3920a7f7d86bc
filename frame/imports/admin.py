from typing import Any

from django.contrib import admin
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from frame.audit.timeline import tell
from frame.imports import progress
from frame.imports.kinds import Kind, kinds
from frame.imports.mapping import ReadingForm
from frame.imports.models import LOADED, PENDING, Import, Mapped, SavedMapping, Status
from frame.pages.page import Menu, Request, Section, download, page, render_page
from frame.pages.panels import Panel, panel, table
from frame.pages.record_admin import RecordAdmin
from frame.records.display import Badge, Link
from frame.records.models import AuditEntry, User
from frame.records.roles import Role

MOST_SHOWN = 100


@admin.register(Import)
class ImportAdmin(RecordAdmin):
    menu = Menu(Section.SET_UP, 20, roles=(Role.ANALYST,))
    about = _("Each file is kept as it came. It is imported whole or not at all, and only once.")
    columns = ["number", "kind", "name", "status", "rows", "history_from", "uploaded_by", "uploaded_at"]
    facts = [
        *["kind", "original", "history_from", "repeats", "saved_mapping", "uploaded_by", "uploaded_at"],
        *["run_by", "finished_at", "rows", "rows_in_source", "explanation", "sha256", "reading"],
    ]
    badges = ["status", "unreconciled"]
    filters = ["kind", "status", "history_from", "uploaded_at"]
    search_fields = ["number", "name", "history_from"]

    @admin.display(description=_("Original file"))
    def original(self, record: Import) -> Link:
        return Link(record.name, record.url("file"))

    @admin.display(description="SHA-256")
    def sha256(self, record: Import) -> str:
        return record.sha256

    @admin.display(description=_("How the file was read"))
    def reading(self, record: Import) -> str:
        return "\n".join(record.notes)

    @admin.display(description=_("Reconciliation"))
    def unreconciled(self, record: Import) -> Badge | None:
        return Badge(_("Awaits reconciliation"), "warn") if record.awaits_reconciliation else None


@admin.register(SavedMapping)
class SavedMappingAdmin(RecordAdmin):
    about = _("Save one from an import. It is proposed for the next file that has the same headers.")
    columns = facts = ["name", "kind", "is_retired"]
    filters = ["kind", "is_retired"]
    search_fields = ["name"]


@page("files/import/<int:pk>/file/", "files_import_file", Import.readers)
def original_file(request: Request, pk: int) -> HttpResponseBase:
    record = get_object_or_404(Import.visible_to(request.user), pk=pk)
    return download(record.file, record.name)


@page("files/import/<int:pk>/progress/", "files_import_progress", Import.readers)
def progress_so_far(request: Request, pk: int) -> HttpResponse:
    record = get_object_or_404(Import.visible_to(request.user), pk=pk)
    if record.status not in PENDING:
        return HttpResponse(headers={"HX-Refresh": "true"})
    return render(request, "files/progress.html", {"panel": progress_bar(record, request.user)})


@page("files/columns/", "files_columns", Import.readers)
def column_help(request: Request) -> HttpResponse:
    panels = [_columns_of(kinds[key]) for key in sorted(kinds)]
    crumbs = [Link(_("Imports"), reverse("admin:files_import_changelist"))]
    return render_page(
        request, "admin/base.html", _("Columns of each kind of file"), panels=panels, crumbs=crumbs
    )


def _columns_of(kind: Kind) -> Panel | None:
    rows: list[list[Any]] = [
        [column.name, column.type.label, column.required, list(column.aliases), column.help]
        for column in kind.columns
    ]
    if kind.further:
        rows.append([_("any other"), kind.further.type.label, False, None, kind.further.help])
    columns = [_("Header"), _("Holds"), _("Required"), _("Also recognised as"), _("Meaning")]
    return table(kind.label, columns, rows, help=kind.help)


@panel(Import, -30)
def progress_bar(record: Import, user: User) -> Panel | None:
    if record.status not in PENDING:
        return None
    context = {
        "url": record.url("progress"),
        "percent": progress.percent_done(record.pk),
        "is_waiting": record.status != Status.RUNNING and not record.attempts,
    }
    work = _("Dry run") if record.is_dry_run else _("Importing")
    return Panel(
        _("Withdrawing") if record.status == Status.UNDOING else work, "files/progress.html", context
    )


@panel(Import, -20)
def problems(record: Import, user: User) -> Panel | None:
    rows = ([each["row"], each["column"], each["cause"]] for each in record.foreseen or record.problems)
    headings = [_("Row"), _("Column"), _("Cause")]
    if record.status == Status.DRAFT:
        return table(_("To settle first"), headings, rows)
    if record.status in LOADED:
        return table(_("Why it was not withdrawn"), [_("Cause")], (row[2:] for row in rows))
    advice = _("Nothing was imported. Correct the mapping, or correct the file and upload it again.")
    return table(_("Problems"), headings, rows, help=advice)


@panel(Import, -15)
def withdrawn(record: Import, user: User) -> Panel | None:
    rows = ([capfirst(what), left, stayed] for what, left, stayed in record.withdrawn_rows)
    headings = [_("What"), _("Left the lists"), _("Stayed, as other records use them")]
    return table(_("Withdrawn"), headings, rows)


@panel(Import, 20)
def withdrawn_records(record: Import, user: User) -> Panel | None:
    if record.status != Status.WITHDRAWN:
        return None
    entries = AuditEntry.objects.filter(
        pk__range=(record.first_entry, record.last_entry), reason=record.number
    )
    rows = (
        [moment.what, "; ".join(map(str, moment.changes))]
        for moment in tell(entries.order_by("pk")[:MOST_SHOWN])
    )
    note = _("The first %(count)d entries. The audit trail has them all, under the reason %(number)s.")
    return table(
        _("What it had added"),
        [_("Record"), _("Values")],
        rows,
        help=note % {"count": MOST_SHOWN, "number": record},
    )


@panel(Import, -10)
def counts(record: Import, user: User) -> Panel | None:
    title = _("What an import would do") if record.is_dry_run else _("Counts")
    rows = [(capfirst(what), count) for what, count in sorted(record.worded_counts.items())]
    return table(
        title,
        [_("What"), _("Count")],
        rows and [(_("Rows in the file"), record.rows), *rows],
    )


@panel(Import, 10)
def columns(record: Import, user: User) -> Panel | None:
    targets, troubled = record.plan.targets, {problem["column"] for problem in record.foreseen}

    def meaning(header: str) -> Any:
        if header not in targets:
            return Badge(_("Not recognised"), "warn")
        if header in troubled:
            return Badge(_("To settle first"), "warn")
        return targets[header] or Badge(_("Ignored"))

    return table(
        _("Columns"),
        [_("In the file"), _("Imported as"), _("First values")],
        ([header, meaning(header), " · ".join(examples)] for header, examples in record.examples.items()),
        links=[Link(_("What the fields mean"), reverse("admin:files_columns"))],
    )


@panel(SavedMapping, 10)
def saved_columns(mapping: SavedMapping, user: User) -> Panel | None:
    rows = ([header, targets or Badge(_("Ignored"))] for header, targets in sorted(mapping.columns.items()))
    return table(_("Columns"), [_("In the file"), _("Imported as")], rows)


@panel(Import, 15)
@panel(SavedMapping, 15)
def translations(record: Mapped, user: User) -> Panel | None:
    rows = (
        [header, text, meant or Badge(_("No value"))]
        for header, words in record.translations.items()
        for text, meant in words.items()
    )
    return table(_("Translated values"), [_("Column"), _("In the file"), _("Read as")], rows)


@panel(Import, -5)
@panel(SavedMapping, 20)
def constants(record: Mapped, user: User) -> Panel | None:
    fields = kinds[record.kind].options.base_fields | ReadingForm.base_fields
    rows = (
        [getattr(fields.get(name), "label", None) or name, {"True": True, "False": False}.get(value, value)]
        for name, value in record.values.items()
    )
    return table(_("Constants and options"), [_("Name"), _("Value")], rows)
