"""Uploading a file, correcting its mapping, and keeping that for next time."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from django.core.files import File
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from frame.imports import previewing
from frame.imports.kinds import Job, Kind, Problem, header_key, kinds
from frame.imports.mapping import Mapping, ReadingForm, find_header, is_pattern
from frame.imports.models import IMPORTERS, Import, SavedMapping, Status
from frame.imports.reading.cells import Unreadable
from frame.imports.reading.reader import open_table
from frame.printing import progress
from frame.records.acting import require, save, service
from frame.records.models import StoredFile, User
from frame.records.refusals import Refused
from frame.site.numbers import Series
from frame.workflow.steps import CREATE, step_named
from qms.runtime.scratch import scratch_file

MAX_FILE_MB = 500

NUMBERS = Series("IMP", gettext_lazy("Imports"))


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
    translations: dict[str, dict[str, str]] | None = None,
    foresee: bool = True,
) -> Import:
    """Keep the file and look at its first rows. `columns`, `values` and `translations` override the saved mapping.

    A caller that runs the import at once has no need to `foresee` its problems.
    """
    if kind not in kinds:
        raise Refused({"kind": _("The kinds are: %(kinds)s.") % {"kinds": ", ".join(sorted(kinds))}})
    step_named(Import, CREATE).require(user)
    require(user, *kinds[kind].roles)
    if file.size > MAX_FILE_MB << 20:
        raise Refused({"file": _("A file may have at most %(limit)d MB.") % {"limit": MAX_FILE_MB}})
    if saved_mapping and (saved_mapping.kind != kind or saved_mapping.is_retired):
        raise Refused({"saved_mapping": _("This mapping is retired, or for another kind of file.")})
    record = Import(
        number=NUMBERS.next(),
        kind=kind,
        name=Path(file.name or "file").name[-255:],
        file=StoredFile.store(file),
        history_from=_as_named_before(history_from),
        uploaded_by=user,
    )
    return _map(
        user, record, Mapping(columns or {}, values or {}, translations or {}), saved_mapping, foresee=foresee
    )


@service()
def correct_mapping(
    user: User,
    record: Import,
    *,
    columns: dict[str, list[str]],
    values: dict[str, str],
    history_from: str,
    translations: dict[str, dict[str, str]] | None = None,
) -> Import:
    record.history_from = _as_named_before(history_from)
    return _map(user, record, Mapping(columns, values, translations or {}))


def propose_mapping(user: User, record: Import) -> Import:
    """Apply the latest mapping saved for the same headers. A person must see it before any run."""
    if record.saved_mapping:
        return record
    headers = _likeness(record.preview.get("headers", []))
    saved = (
        SavedMapping.objects.filter(kind=record.kind, headers=headers, is_retired=False).order_by("pk").last()
    )
    return _map(user, record, Mapping(), saved) if saved else record


@service()
def save_mapping(user: User, record: Import, *, name: str) -> Import:
    """Keep the import's mapping under a name. One of the same name and kind is replaced."""
    save(
        SavedMapping.objects.filter(name=name, kind=record.kind).first() or SavedMapping(),
        name=name,
        kind=record.kind,
        **vars(record.mapping),
        headers=_likeness(record.preview["headers"]),
        is_retired=False,
    )
    return record


@service()
def retire_mapping(user: User, mapping: SavedMapping, *, reason: str) -> SavedMapping:
    return save(mapping, is_retired=True)


@contextmanager
def on_disk(file: StoredFile) -> Iterator[Path]:
    with scratch_file("qms-table-") as path:
        with path.open("wb") as copy:
            copy.writelines(file.pieces())
        yield path


def _as_named_before(system: str) -> str:
    """History is unique within its system, so “old lims” must not become a second “Old LIMS”."""
    same = (each for each in Import.earlier_systems() if header_key(each) == header_key(system))
    return system.strip() and next(same, system.strip())


def _likeness(headers: Iterable[str]) -> list[str]:
    """Return what two files with the same headers share, however they are spelt and ordered."""
    return sorted(re.sub(r"[\W_]+", "", header.casefold()) for header in headers)


def _map(
    user: User, record: Import, mapping: Mapping, saved: SavedMapping | None = None, *, foresee: bool = True
) -> Import:
    kind, said = kinds[record.kind], mapping
    if saved:
        record.saved_mapping, mapping = saved, saved.mapping | said
    _check_values(kind, mapping)
    options = mapping.filled(kind.options, user=user)
    unset = [
        Problem(None, str(options[name].label) if name in options.fields else "", str(why[0]))
        for name, why in options.errors.items()
    ]
    new_job = partial(
        Job, user, dict.fromkeys(options.fields, "") | options.cleaned_data, record.history_from
    )
    record.preview, record.notes, problems = {}, [], []
    try:
        with on_disk(record.file) as path:
            with progress.share(0.1, 0.5):
                table = open_table(path, kind, mapping, is_preview=True)
            if saved:  # Next month's file need not have every column of last month's.
                headers = table.headers
                kept = {
                    n: to
                    for n, to in saved.columns.items()
                    if find_header(n, headers) or is_pattern(n, headers)
                }
                mapping = replace(mapping, columns=kept | said.columns)
            with progress.share(0.5, 0.9):
                record.preview, record.notes = previewing.first_rows(table, kind, mapping, new_job())
            if foresee:
                expected = unset or previewing.foreseen(table, kind, mapping, new_job())
                record.preview["foreseen"] = [problem._asdict() for problem in expected]
    except Unreadable as fault:
        problems = [Problem(fault.row, "", str(fault))._asdict()]
    return save(
        record,
        **vars(mapping),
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
