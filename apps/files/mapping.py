"""Which column of a file gives which field, and how its cells are to be read."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.utils.translation import gettext_lazy as _

from apps.files.kinds import Column, Kind, Type, header_key
from apps.files.reading.units import without_unit
from apps.records.forms import StepForm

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
        help_text=_("Set it if letters with accents look wrong."),
        choices=[
            ("", _("Unicode, or the site's code page")),
            ("utf-8", "UTF-8"),
            ("utf-16", "UTF-16"),
            ("cp1252", _("Windows, Western European")),
            ("cp1250", _("Windows, Central European")),
            ("cp1251", _("Windows, Cyrillic")),
            ("cp1253", _("Windows, Greek")),
            ("cp1254", _("Windows, Turkish")),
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

    def clean_time_zone(self) -> str:
        name: str = self.cleaned_data["time_zone"]
        try:
            return name and ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise forms.ValidationError(_("There is no such time zone. Write it as Europe/Berlin.")) from None


@dataclass(frozen=True)
class Mapping:
    """What a person has said about a file. Whatever it leaves out is recognised from the headers."""

    columns: dict[str, list[str]] = field(default_factory=dict)
    """For a header, the fields that it gives, or its name as a further column. None at all ignores it."""
    values: dict[str, str] = field(default_factory=dict)
    """Constants for fields, the kind's options, and those of `ReadingForm`."""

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

    def sources(self, name: str) -> list[str]:
        return [header for header, targets in self.targets.items() if name in targets]


def find_header(name: str, headers: Sequence[str]) -> str | None:
    alike = [header for header in headers if header_key(header) == header_key(name)]
    return name if name in headers else alike[0] if len(alike) == 1 else None


def plan_for(kind: Kind, mapping: Mapping, headers: Sequence[str], unnamed: Collection[str] = ()) -> Plan:
    plan, constants = Plan({}, []), mapping.constants(kind)
    fields = {header_key(column.name): column.name for column in kind.columns}
    for name, targets in mapping.columns.items():
        if header := name if name in headers else find_header(name, headers):
            plan.targets[header] = list(dict.fromkeys(fields.get(header_key(each), each) for each in targets))
        elif targets:
            plan.faults.append((name, _("The mapping names this column, but the file has none.")))
    said, keys = dict(plan.targets), {header: header_key(header) for header in headers}
    unitless = {header: header_key(without_unit(header)) for header in headers}
    for column in kind.columns:
        if not plan.sources(column.name):
            # A column that a person gave to another field also keeps its own, if that is required.
            keeps_own = column.required and column.name not in constants
            names = unitless if column.type == Type.DECIMAL_TEXT else keys
            free = {h: key for h, key in names.items() if h not in said or (said[h] and keeps_own)}
            for header in _recognise(column, free, fields):
                plan.targets[header] = [*plan.targets.get(header, []), column.name]
    if kind.further:
        plan.targets |= {h: [h] for h in headers if h not in plan.targets and h not in unnamed}
    plan.targets = {header: plan.targets[header] for header in headers if header in plan.targets}
    plan.faults += _faults(kind, plan, constants)
    return plan


def _recognise(column: Column, keys: dict[str, str], fields: Collection[str]) -> list[str]:
    own = header_key(column.name)
    aliases = {key for key in map(header_key, column.aliases) if key not in fields}
    named = [header for header, key in keys.items() if key == own]
    aliased = [header for header, key in keys.items() if key in aliases]
    if column.type == Type.TIME and sorted(keys[header] for header in named + aliased) == ["date", "time"]:
        return named + aliased
    return named or aliased


def _faults(kind: Kind, plan: Plan, constants: dict[str, str]) -> list[tuple[str, str]]:
    faults: list[tuple[str, Any]] = []
    columns = {column.name: column for column in kind.columns}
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
        elif target in constants:
            cause = _(
                "Both this column and a constant give “%(field)s”. Ignore the column, or drop the constant."
            )
            faults.append((headers[0], cause % details))
    for name, column in columns.items():
        if column.required and name not in givers and name not in constants:
            faults.append((name, _("No column gives this field. Map one to it, or set a constant.")))
    return faults
