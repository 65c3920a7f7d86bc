"""Uploading a file, correcting its mapping, and keeping that for next time."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from django.core.files import File
from django.utils.translation import gettext as _

from apps.files.kinds import Kind, Problem, header_key, kinds
from apps.files.mapping import Mapping, ReadingForm, find_header, plan_for
from apps.files.models import IMPORTERS, LOADED, Import, SavedMapping, Status
from apps.files.reading.cells import Unreadable, quoted
from apps.files.reading.margins import Margins
from apps.files.reading.reader import open_table
from apps.records.models import StoredFile, User
from apps.records.refusals import Refused
from apps.records.services.acting import require, save, service
from apps.records.services.numbers import next_numbers
from frame.workflow.steps import CREATE, step_named

MAX_FILE_MB = 500
PREVIEW_ROWS = 5
PREVIEW_CELLS = 50_000
"""How far the preview looks for a footer. Beyond that, the dry run names it."""


@service(*IMPORTERS)
def upload_file(
    user: User,
    *,
    kind: str,
    file: "File[Any]",
    history_from: str = "",
    saved_mapping: SavedMapping | None = None,
    columns: dict[str, list[str]] | None = None,
    values: dict[str, str] | None = None,
) -> Import:
    """Keep the file and look at its first rows. `columns` and `values` override the saved mapping."""
    if kind not in kinds:
        raise Refused({"kind": _("The kinds are: %(kinds)s.") % {"kinds": ", ".join(sorted(kinds))}})
    step_named(Import, CREATE).require(user)
    require(user, *kinds[kind].roles)
    if file.size > MAX_FILE_MB << 20:
        raise Refused({"file": _("A file may have at most %(limit)d MB.") % {"limit": MAX_FILE_MB}})
    if saved_mapping and (saved_mapping.kind != kind or saved_mapping.is_retired):
        raise Refused({"saved_mapping": _("This mapping is retired, or for another kind of file.")})
    record = Import(
        number=next_numbers("IMP")[0],
        kind=kind,
        name=Path(file.name or "file").name[-255:],
        file=StoredFile.store(file),
        history_from=_as_named_before(history_from),
        uploaded_by=user,
    )
    return _map(record, Mapping(columns or {}, values or {}), saved_mapping)


@service()
def correct_mapping(
    user: User, record: Import, *, columns: dict[str, list[str]], values: dict[str, str], history_from: str
) -> Import:
    record.history_from = _as_named_before(history_from)
    return _map(record, Mapping(columns, values))


def propose_mapping(record: Import) -> Import:
    """Apply the latest mapping saved for the same headers. A person must see it before any run."""
    if record.saved_mapping:
        return record
    headers = sorted(map(header_key, record.preview.get("headers", [])))
    saved = (
        SavedMapping.objects.filter(kind=record.kind, headers=headers, is_retired=False).order_by("pk").last()
    )
    return _map(record, Mapping(), saved) if saved else record


@service()
def save_mapping(user: User, record: Import, *, name: str) -> Import:
    """Keep the import's mapping under a name. One of the same name and kind is replaced."""
    save(
        SavedMapping.objects.filter(name=name, kind=record.kind).first() or SavedMapping(),
        name=name,
        kind=record.kind,
        columns=record.columns,
        values=record.values,
        headers=sorted(map(header_key, record.preview["headers"])),
        is_retired=False,
    )
    return record


@service()
def retire_mapping(user: User, mapping: SavedMapping, *, reason: str) -> SavedMapping:
    return save(mapping, is_retired=True)


@contextmanager
def on_disk(file: StoredFile) -> Iterator[Path]:
    with tempfile.NamedTemporaryFile(prefix="qms-import-") as copy:
        copy.writelines(file.pieces())
        copy.flush()
        yield Path(copy.name)


def _as_named_before(system: str) -> str:
    """History is unique within its system, so “old lims” must not become a second “Old LIMS”."""
    earlier = Import.objects.filter(history_from__iexact=system.strip(), status__in=LOADED).order_by("pk")
    return earlier.values_list("history_from", flat=True).first() or system.strip()


def _map(record: Import, mapping: Mapping, saved: SavedMapping | None = None) -> Import:
    kind, said = kinds[record.kind], mapping.columns
    if saved:
        record.saved_mapping, mapping = saved, Mapping(saved.columns | said, saved.values | mapping.values)
    _check_values(kind, mapping)
    record.preview, record.notes, problems = {}, [], []
    try:
        with on_disk(record.file) as path:
            table = open_table(path, kind, mapping)
            margins = Margins(table, kind, plan_for(kind, mapping, table.headers, table.unnamed))
            rows = islice(margins.records(lambda *fault: None), PREVIEW_CELLS // table.width)
            examples: list[Any] = []
            with suppress(Unreadable):  # A run reports it, with all the others.
                examples.extend(rows)
    except Unreadable as fault:
        problems = [Problem(fault.row, "", str(fault))._asdict()]
    else:
        headers, record.notes = table.headers, table.notes() + margins.notes
        record.preview = {
            "headers": headers,
            "unnamed": sorted(table.unnamed),
            "rows": [[quoted(cell)["text"] for cell in row] for _line, row in examples[:PREVIEW_ROWS]],
        }
        if saved:  # Next month's file need not have every column of last month's.
            kept = {name: to for name, to in saved.columns.items() if find_header(name, headers)}
            mapping = Mapping(kept | said, mapping.values)
    return save(
        record,
        columns=mapping.columns,
        values=mapping.values,
        status=Status.REFUSED if problems else Status.DRAFT,
        problems=problems,
        counts={},
        rows=None,
        finished_at=None,
    )


def _check_values(kind: Kind, mapping: Mapping) -> None:
    names = [*(column.name for column in kind.columns), *kind.options().fields, *ReadingForm.base_fields]
    if unknown := sorted(mapping.values.keys() - set(names)):
        cause = _("There is no field or option “%(name)s”. There are: %(names)s.")
        raise Refused({"values": cause % {"name": unknown[0], "names": ", ".join(names)}})
    if errors := mapping.filled(ReadingForm).errors:
        raise Refused({"values": [f"{name}: {causes[0]}" for name, causes in errors.items()]})
