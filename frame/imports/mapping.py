"""Which column of a file gives which field, and how its cells are to be read."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.utils.translation import gettext_lazy as _

from frame.imports.kinds import Column, Kind, Type, header_key
from frame.imports.reading.headers import split_header, without_notation
from frame.records.forms import StepForm

FROM_THE_FILE = ("", _("Tell from the file"))


class ReadingForm(StepForm):
    """What a person can say where the file itself leaves doubt."""

    date_order = forms.ChoiceField(
        label=_("Date order"),
        required=False,
        choices=[
            FROM_THE_FILE,
            ("dmy", _("Day first: 31/03/2026")),
            ("mdy", _("Month first: 03/31/2026")),
            ("ymd", _("Year first: 26/03/31")),
            ("my", _("Month and year only: Mar-26")),
        ],
    )
    decimal_mark = forms.ChoiceField(
        label=_("Decimal mark"),
        required=False,
        choices=[FROM_THE_FILE, ("point", _("Point: 1,234.5")), ("comma", _("Comma: 1.234,5"))],
    )
    time_zone = forms.CharField(
        label=_("Time zone"),
        required=False,
        max_length=64,
        help_text=_("Of times without an offset, such as Europe/Berlin or UTC. By default the site's."),
    )
    encoding = forms.ChoiceField(
        label=_("Encoding"),
        required=False,
        help_text=_("Of a text file without a byte order mark."),
        choices=[
            ("", _("UTF-8, unless the site has set a code page")),
            ("utf-8", "UTF-8"),
            ("utf-16", "UTF-16"),
            ("utf-16-le", _("UTF-16 without a byte order mark, little-endian")),
            ("utf-16-be", _("UTF-16 without a byte order mark, big-endian")),
            ("cp1252", _("Windows, Western European")),
            ("cp1250", _("Windows, Central European")),
            ("cp1251", _("Windows, Cyrillic")),
            ("cp1253", _("Windows, Greek")),
            ("cp1254", _("Windows, Turkish")),
            ("cp1255", _("Windows, Hebrew")),
            ("cp1256", _("Windows, Arabic")),
            ("cp874", _("Windows, Thai")),
            ("cp950", _("Chinese, traditional")),
            ("latin-1", "ISO 8859-1"),
            ("iso-8859-2", "ISO 8859-2"),
            ("cp1257", _("Windows, Baltic")),
            ("cp932", _("Windows, Japanese")),
            ("cp949", _("Windows, Korean")),
            ("gb18030", _("Chinese, simplified")),
            ("cp850", _("DOS, Western European")),
            ("mac-roman", _("Macintosh, Western European")),
        ],
    )
    sheet = forms.CharField(
        label=_("Sheet"), required=False, max_length=64, help_text=_("Its name, if a workbook has several.")
    )
    header_row = forms.IntegerField(
        label=_("Header row"),
        required=False,
        min_value=1,
        max_value=1000,
        help_text=_("Its number, if the wrong row was taken."),
    )
    summary_rows = forms.ChoiceField(
        label=_("Rows such as Mean, Max and Total"),
        required=False,
        choices=[
            ("", _("Leave out the sure ones, and ask about the rest")),
            ("leave_out", _("Leave them out")),
            ("keep", _("Keep them: these are names of samples")),
        ],
    )

    def clean_time_zone(self) -> str:
        name: str = self.cleaned_data["time_zone"]
        try:
            return name and ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise forms.ValidationError(_("There is no such time zone. Write it as Europe/Berlin.")) from None


def value_key(text: str) -> str:
    return " ".join(text.casefold().split())


def read_translations(lines: Iterable[str]) -> dict[str, dict[str, str]]:
    """Read lines such as `Status: Pending QA = open`."""
    translations: dict[str, dict[str, str]] = defaultdict(dict)
    for line in filter(str.strip, lines):
        if not (found := re.fullmatch(r"([^:]+):(.*\S.*?)(?<![<>])=(.*)", line)):
            raise forms.ValidationError(_("Write COLUMN:VALUE=MEANING, not %(text)s.") % {"text": line[:100]})
        translations[found[1].strip()][found[2].strip()] = found[3].strip()
    return dict(translations)


@dataclass(frozen=True)
class Mapping:
    """What a person has said about a file. Whatever it leaves out is recognised from the headers."""

    columns: dict[str, list[str]] = field(default_factory=dict)
    """For a header, the fields that it gives, or its name as a further column. None at all ignores it."""
    values: dict[str, str] = field(default_factory=dict)
    """Constants for fields, the kind's options, and those of `ReadingForm`."""
    translations: dict[str, dict[str, str]] = field(default_factory=dict)
    """For a header, or for `*`, what to read in place of each of its values. An empty text is no value."""

    def __or__(self, later: "Mapping") -> "Mapping":
        headers = self.translations | later.translations
        translations = {
            each: self.translations.get(each, {}) | later.translations.get(each, {}) for each in headers
        }
        return Mapping(self.columns | later.columns, self.values | later.values, translations)

    def translations_of(self, header: str) -> dict[str, str]:
        """Return those that apply to a column, by the `value_key` of what they replace."""
        own = [name for name in self.translations if name != "*" and header_key(name) == header_key(header)]
        return {
            value_key(text): meant
            for name in ("*", *own)
            for text, meant in self.translations.get(name, {}).items()
        }

    def known_headers(self, kind: Kind) -> set[str]:
        names = [name for column in kind.columns for name in (column.name, *column.aliases)]
        return set(map(header_key, [*names, *self.columns])) - {""}

    def constants(self, kind: Kind) -> dict[str, str]:
        return {
            column.name: self.values[column.name] for column in kind.columns if self.values.get(column.name)
        }

    def filled(self, form_class: type[StepForm], **more: Any) -> StepForm:
        """Return a form bound to the values, with its own defaults for the rest."""
        blank = form_class(**more)
        return form_class({name: self.values.get(name, blank[name].initial) for name in blank.fields}, **more)


@dataclass
class Plan:
    """A mapping worked out for the headers of one file."""

    targets: dict[str, list[str]]
    """For each header that is settled, what it gives. The file's other columns must be empty."""
    faults: list[tuple[str, Any]]
    """The column and the cause of whatever stands in the way."""
    columns: Sequence[Column]
    """The kind's fixed columns, without those that this file's shape has no use for."""

    def sources(self, name: str) -> list[str]:
        return [header for header, targets in self.targets.items() if name in targets]


def find_header(name: str, headers: Sequence[str]) -> str | None:
    alike = [header for header in headers if header_key(header) == header_key(name)]
    return name if name in headers else alike[0] if len(alike) == 1 else None


def plan_for(kind: Kind, mapping: Mapping, headers: Sequence[str], unnamed: Collection[str] = ()) -> Plan:
    plan = _plan(kind, kind.columns, mapping, headers, unnamed)
    given = {name for targets in plan.targets.values() for name in targets} | mapping.constants(kind).keys()
    columns = [column for column in kind.columns if given.issuperset(column.only_with)]
    return plan if len(columns) == len(kind.columns) else _plan(kind, columns, mapping, headers, unnamed)


def _plan(
    kind: Kind, columns: Sequence[Column], mapping: Mapping, headers: Sequence[str], unnamed: Collection[str]
) -> Plan:
    plan, constants = Plan({}, [], columns), mapping.constants(kind)
    fields = {header_key(column.name): column.name for column in columns}
    patterns = {name: targets for name, targets in mapping.columns.items() if is_pattern(name, headers)}
    for name, targets in mapping.columns.items():
        if name in patterns:
            continue
        if header := find_header(name, headers):
            plan.targets[header] = list(dict.fromkeys(fields.get(header_key(each), each) for each in targets))
        elif targets:
            plan.faults.append((name, _("The mapping names this column, but the file has none.")))
    said = dict(plan.targets)
    for column in columns:
        if not plan.sources(column.name):
            # A column that a person gave to another field also keeps its own, if that is required.
            keeps_own = column.required and column.name not in constants
            free = [header for header in headers if header not in said or (said[header] and keeps_own)]
            for header in _recognise(column, free, fields):
                plan.targets[header] = [*plan.targets.get(header, []), column.name]
    for header in headers:
        if header not in plan.targets and header not in unnamed:
            matched = _by_pattern(header, patterns)
            if matched is not None or kind.further:
                plan.targets[header] = [header] if matched is None else matched
    plan.targets = {header: plan.targets[header] for header in headers if header in plan.targets}
    plan.faults += _faults(kind, plan, constants)
    return plan


def is_pattern(name: str, headers: Sequence[str]) -> bool:
    return name.count("*") == 1 and name not in headers


def _by_pattern(header: str, patterns: dict[str, list[str]]) -> list[str] | None:
    """With `api_*=lot:API:*`, the header `api_water` gives `lot:API:water`. The longest pattern wins."""
    for pattern in sorted(patterns, key=lambda pattern: (-len(pattern), pattern)):
        if found := re.fullmatch(re.escape(pattern).replace(r"\*", "(.+)"), header, re.IGNORECASE):
            return [target.replace("*", found[1]) for target in patterns[pattern]]
    return None


def _recognise(column: Column, headers: Sequence[str], fields: Collection[str]) -> list[str]:
    own = header_key(column.name)
    aliases = {key for key in map(header_key, column.aliases) if key not in fields}
    keys = {header: header_key(header) for header in headers}
    if column.type in (Type.DATE, Type.TIME):
        keys = {header: header_key(without_notation(header)) for header in headers}
    elif column.type == Type.DECIMAL_TEXT:
        longer = [
            h for h, key in keys.items() if key not in (own, *aliases) and key.startswith((own, *aliases))
        ]
        keys |= {header: header_key(split_header(header)[0]) for header in longer if not header[-1].isupper()}
    named = [header for header, key in keys.items() if key == own]
    aliased = [header for header, key in keys.items() if key in aliases]
    if column.type == Type.TIME and sorted(keys[header] for header in named + aliased) == ["date", "time"]:
        return named + aliased
    return named or aliased


def _faults(kind: Kind, plan: Plan, constants: dict[str, str]) -> list[tuple[str, str]]:
    faults: list[tuple[str, Any]] = []
    columns = {column.name: column for column in plan.columns}
    givers = defaultdict(list)
    for header, targets in plan.targets.items():
        for target in targets:
            givers[target].append(header)
    for target, headers in givers.items():
        details = {"field": target, "columns": ", ".join(headers), "fields": ", ".join(columns)}
        is_time = target in columns and columns[target].type == Type.TIME
        if target not in columns and not kind.further:
            faults.append(
                (headers[0], _("There is no field “%(field)s”. The fields are: %(fields)s.") % details)
            )
        elif len(headers) > (2 if is_time else 1):  # A date may stand beside its time of day.
            faults.append(
                (headers[-1], _("Several columns give “%(field)s”: %(columns)s. Keep one.") % details)
            )
        elif target in constants and columns[target].type != Type.TEXT:  # Text is compared row by row.
            cause = _(
                "Both this column and a constant give “%(field)s”. Ignore the column, or drop the constant."
            )
            faults.append((headers[0], cause % details))
    for name, column in columns.items():
        if column.required and name not in givers and name not in constants:
            faults.append((name, _("No column gives this field. Map one to it, or set a constant.")))
    return faults
