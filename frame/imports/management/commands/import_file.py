from argparse import RawDescriptionHelpFormatter
from pathlib import Path
from typing import Any

from django.core.exceptions import PermissionDenied
from django.core.files import File
from django.core.management.base import BaseCommand, CommandError, CommandParser, DjangoHelpFormatter
from django.db import transaction

from frame.imports.giving_way import giving_way
from frame.imports.kinds import Kind, kinds
from frame.imports.mapping import ReadingForm, read_translations
from frame.imports.models import Import, SavedMapping, Status
from frame.imports.services.preparing import save_mapping, upload_file
from frame.imports.services.running import import_now
from frame.records.models import User
from frame.records.refusals import Refused


class HelpFormatter(DjangoHelpFormatter, RawDescriptionHelpFormatter):
    pass


class Command(BaseCommand):
    help = "Import a CSV, TSV or Excel file: all of it, or nothing."
    requires_system_checks = []  # They load every page and endpoint, and the server runs them.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.formatter_class = HelpFormatter
        parser.epilog = "\n\n".join(_describe(kinds[key]) for key in sorted(kinds))
        add = parser.add_argument
        repeated: dict[str, Any] = {"action": "append", "default": []}
        add("kind", choices=sorted(kinds))
        add("file", type=Path)
        add("--user", required=True, metavar="NAME", help="the account that the audit trail names")
        add("--dry-run", action="store_true", help="check everything and import nothing")
        add("--history", metavar="SYSTEM", help="the file is the history of this other system")
        add("--map", **repeated, metavar="COLUMN=FIELD", help="repeat it to use a column for two fields")
        add(
            "--set", **repeated, metavar="NAME=VALUE", help="a constant for a field, or an option of the kind"
        )
        add("--ignore", **repeated, metavar="COLUMN[,COLUMN]", help="leave columns out")
        add(
            "--translate",
            **repeated,
            metavar="COLUMN:VALUE=MEANING",
            help="with no meaning it is no value; * is every column",
        )
        add("--mapping", metavar="NAME", help="start from a saved mapping")
        add("--save-mapping", metavar="NAME", help="keep the mapping, unless the file is refused")
        for name, field in ReadingForm.base_fields.items():
            choices = [value for value, _label in getattr(field, "choices", []) if value]
            add(f"--{name.replace('_', '-')}", help=", ".join(choices) or str(field.help_text))

    def handle(self, *args: Any, **options: Any) -> None:
        user = User.objects.filter(username=options["user"], is_active=True, is_system=False).first()
        if user is None:
            raise CommandError(f"There is no active account named {options['user']}.")
        if options["history"] is not None and not options["history"].strip():
            raise CommandError("--history needs the name of the other system.")
        try:
            # In one transaction, so an interrupted command leaves nothing for a worker to finish.
            record = giving_way(lambda: _import(user, options))
        except Refused as refusal:
            raise CommandError(" ".join(refusal.messages)) from None
        except (PermissionDenied, OSError) as error:
            raise CommandError(str(error)) from None
        self._report(record)

    def _report(self, record: Import) -> None:
        if record.status == Status.REFUSED:
            heading = f"{record} was refused, and nothing was imported."
            raise CommandError("\n".join([heading, *map(_in_words, record.problems)]))
        if record.repeats:
            self.stdout.write(f"This file was imported before, as {record.repeats}. Nothing was added.")
            return
        outcome = "passed the dry run. Nothing was imported" if record.is_dry_run else "imported"
        lines = [*record.notes, f"{record}: {record.rows} rows {outcome}."]
        lines += [f"  {what}: {count}" for what, count in record.worded_counts.items()]
        if record.awaits_reconciliation:
            lines.append("QA now signs the reconciliation of counts, on the import's page.")
        self.stdout.write("\n".join(lines))


@transaction.atomic
def _import(user: User, options: dict[str, Any]) -> Import:
    record = import_now(user, _upload(user, options), dry_run=options["dry_run"])
    if options["save_mapping"] and not record.problems:
        save_mapping(user, record, name=options["save_mapping"])
    return record


def _upload(user: User, options: dict[str, Any]) -> Import:
    columns: dict[str, list[str]] = {}
    for text in options["ignore"]:  # A header may itself hold a comma.
        columns |= {header.strip(): [] for header in (text, *text.split(","))}
    for text in options["map"]:
        header, _equals, target = text.rpartition("=")
        if not header or not target.strip():
            raise CommandError(f"Write --map as COLUMN=FIELD, not {text}.")
        columns.setdefault(header.strip(), []).append(target.strip())
    values = {name: options[name] for name in ReadingForm.base_fields if options[name]}
    for text in options["set"]:
        name, equals, value = text.partition("=")
        if not equals:
            raise CommandError(f"Write --set as NAME=VALUE, not {text}.")
        values[name.strip()] = value
    saved = SavedMapping.objects.filter(name=options["mapping"]).first()
    if options["mapping"] and not saved:
        raise CommandError(f"There is no saved mapping named {options['mapping']}.")
    with Path(options["file"]).open("rb") as file:
        return upload_file(
            user,
            kind=options["kind"],
            file=File(file),
            history_from=options["history"] or "",
            saved_mapping=saved,
            columns=columns,
            values=values,
            translations=read_translations(options["translate"]),
            foresee=False,
        )


def _in_words(problem: dict[str, Any]) -> str:
    place = ", ".join(f"{part} {problem[part]}" for part in ("row", "column") if problem[part])
    return f"  {place}: {problem['cause']}" if place else f"  {problem['cause']}"


def _describe(kind: Kind) -> str:
    entries = [(column.name + "*" * column.required, column.help) for column in kind.columns]
    if kind.further:
        entries.append(("any other", kind.further.help))
    for name, field in kind.options.base_fields.items():
        entries.append((f"--set {name}" + "*" * field.required, field.help_text or field.label))
    lines = [f"columns of {kind.key} (* is required):", *(f"  {name:22} {text}" for name, text in entries)]
    return "\n".join(lines)
