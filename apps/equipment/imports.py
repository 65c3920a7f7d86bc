"""Importing the register, and logbooks."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from django.utils.translation import gettext_lazy as _

from apps.equipment import services
from apps.equipment.models import Equipment, LogEntry
from apps.equipment.workflows import STAFF
from qms import sdk
from qms.sdk import Column, Type

Kind = LogEntry.Kind
ADDED = sdk.Count("equipment.added", _("pieces of equipment added"))
KNOWN = sdk.Count("equipment.known", _("pieces that were there already"))
ENTRIES = sdk.Count("logbook.added", _("logbook entries added"))
ENTRIES_KNOWN = sdk.Count("logbook.known", _("entries that were there already"))
FAILURES = sdk.GraveCount("logbook.failures", _("failed calibrations"))


def _by_code() -> dict[str, Equipment]:
    return {each.code.upper(): each for each in Equipment.objects.all()}


def _load_register(job: sdk.Job, chunks: Iterator[list[sdk.Row]]) -> None:
    known, areas = _by_code(), {area.name.casefold(): area for area in sdk.Area.objects.all()}
    for row in chain.from_iterable(chunks):
        given = {name: value for name, value in row.values.items() if value is not None}
        with job.refusing(row.line):
            if "area" in given and not (area := areas.get(given["area"].casefold())):
                raise sdk.Refused(
                    {"area": _("There is no such area. Give it as the place, or set it up first.")}
                )
            given |= {"area": area} if "area" in given else {}
            if not (stored := known.get(given["code"].upper())):
                known[given["code"].upper()] = services.register_equipment(job.user, **given)
            elif differing := [
                name for name in given if name != "code" and getattr(stored, name) != given[name]
            ]:
                raise sdk.Refused(
                    {differing[0]: _("The register says otherwise. Change it on the equipment's page.")}
                )
            job.count(KNOWN if stored else ADDED)


def _load_logbook(job: sdk.Job, chunks: Iterator[list[sdk.Row]]) -> None:
    known, history = _by_code(), []
    # In order of time, so that a failure finds the good calibration before it.
    rows = sorted(chain.from_iterable(chunks), key=lambda row: row.values["at"])
    named = [known[code] for code in {row.values["equipment"].upper() for row in rows} & known.keys()]
    stored = set(
        LogEntry.standing().filter(equipment__in=named).values_list("equipment", "kind", "at", "text")
    )
    for line, values, _further in rows:
        with job.refusing(line):
            if not (equipment := known.get(values["equipment"].upper())):
                raise sdk.Refused({"equipment": _("There is no such equipment. Register it first.")})
            if (kind := sdk.choice_named(Kind, values["kind"], "kind")) not in LogEntry.WORK:
                raise sdk.Refused(
                    {"kind": _("Only the equipment's own steps change its state. Import it as a note.")}
                )
            fields = {"at": values["at"], "text": values["text"] or "", "done_by": values["done_by"] or ""}
            if (key := (equipment.pk, kind, fields["at"], fields["text"])) in stored:
                job.count(ENTRIES_KNOWN)
                continue
            if job.is_history:
                services.not_in_the_future(values["at"])
                entry = LogEntry(
                    equipment=equipment,
                    kind=kind,
                    recorded_by=job.user,
                    source_system=job.history_from,
                    **fields,
                )
                entry.clean_fields(exclude=["equipment", "recorded_by", "recorded_at"])
                history.append(entry)
            else:
                _record(job.user, equipment, kind, fields)
            stored.add(key)
            job.count(ENTRIES)
            job.count(FAILURES, kind == Kind.FAILED)
    LogEntry.objects.bulk_create(history, batch_size=2000)


def _record(user: sdk.User, equipment: Equipment, kind: str, fields: dict[str, Any]) -> None:
    if kind in LogEntry.NOTES:
        services.add_note(user, equipment, kind=kind, **fields)
    elif kind == Kind.MAINTENANCE:
        services.record_maintenance(user, equipment, **fields)
    else:
        services.record_calibration(
            user, equipment, outcome="passed" if kind == Kind.PASSED else "failed", **fields
        )


FILES = [
    sdk.Kind(
        "equipment",
        _("Equipment"),
        STAFF,
        [
            Column("code", aliases=["equipment", "instrument", "id", "asset number"], required=True),
            Column("name", aliases=["description"], required=True, holds_any_words=True),
            Column("type"),
            Column("serial_number", aliases=["serial"]),
            Column("area", is_from_list=True),
            Column("place", aliases=["location"]),
            Column("calibration_days", Type.INTEGER, ["calibration interval days"]),
            Column("calibration_due_on", Type.DATE, ["calibration due", "next calibration"]),
            Column("maintenance_days", Type.INTEGER, ["maintenance interval days"]),
            Column("maintenance_due_on", Type.DATE, ["maintenance due", "next maintenance"]),
        ],
        _load_register,
        help=_("One row for each piece of equipment. An interval needs its next due date."),
    ),
    sdk.Kind(
        "logbook",
        _("Equipment logbook"),
        STAFF,
        [
            Column("equipment", aliases=["code", "instrument"], required=True),
            Column("kind", aliases=["type"], required=True, is_from_list=True, help=", ".join(LogEntry.WORK)),
            Column("at", Type.TIME, ["date", "time", "done"], required=True),
            Column("text", aliases=["details", "description"], holds_any_words=True),
            Column("done_by", aliases=["by"]),
        ],
        _load_logbook,
        help=_(
            "A live failed calibration opens a nonconformance. History opens nothing, and moves no due date."
        ),
    ),
]
