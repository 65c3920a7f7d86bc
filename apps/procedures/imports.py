"""Importing another system's list of procedures, and its training records."""

from collections.abc import Iterator
from datetime import date
from itertools import chain
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.procedures.models import TRAINEES, Procedure, ProcedureVersion, Training
from apps.procedures.services import schedule_review
from qms import sdk
from qms.sdk import Column, Type

PROCEDURES_ADDED = sdk.Count("procedures.added", _("procedures added"))
VERSIONS_ADDED = sdk.Count("procedures.versions_added", _("procedure versions added"))
TRAININGS_ADDED = sdk.Count("procedures.trainings_added", _("training records added"))
CODE = Column("procedure", aliases=["code", "number", "document", "sop"], required=True)
VERSION = Column("version", Type.INTEGER, ["revision"], required=True)


def _rows(job: sdk.Job, chunks: Iterator[list[sdk.Row]]) -> Iterator[sdk.Row]:
    if not job.is_history:
        raise sdk.Refused(_("This can come in only as history. Name the system that it is from."))
    return chain.from_iterable(chunks)


def _past(values: dict[str, Any], column: str) -> date:
    if values[column] and values[column] > timezone.localdate():
        raise sdk.Refused({column: _("This day is in the future.")})
    return values[column]


def _found(known: dict[Any, Any], key: Any, column: str) -> Any:
    if key not in known:
        raise sdk.Refused({column: _("There is none by this name.")})
    return known[key]


def _accounts() -> dict[str, sdk.User]:
    return {each.username.casefold(): each for each in sdk.User.objects.filter(is_system=False)}


def _names(cell: str | None) -> list[str]:
    return [name.strip() for name in (cell or "").split("|") if name.strip()]


def load_procedures(job: sdk.Job, chunks: Iterator[list[sdk.Row]]) -> None:
    accounts, areas = _accounts(), {each.code.casefold(): each for each in sdk.Area.objects.all()}
    latest: dict[str, ProcedureVersion] = {}
    rows = sorted(_rows(job, chunks), key=lambda row: -row.values["version"])
    for line, values, _further in rows:  # The latest version comes first, and describes the procedure.
        with job.refusing(line, "procedure"):
            later = latest.get(code := values["procedure"].upper())
            procedure = later.procedure if later else _add_procedure(job, values, accounts, areas)
            day = _past(values, "effective_on")
            if later and later.effective_on and later.effective_on < day:
                raise sdk.Refused({"effective_on": _("A later version has an earlier date.")})
            latest[code] = sdk.save(
                ProcedureVersion(procedure=procedure, status=ProcedureVersion.Status.ISSUED),
                version=values["version"],
                title=values["title"],
                change=values["change"] or "",
                effective_on=day,
                source_system=job.history_from,
            )
            job.count(VERSIONS_ADDED)
            if not later:
                schedule_review(procedure)


def _add_procedure(
    job: sdk.Job, values: dict[str, Any], accounts: dict[str, sdk.User], areas: dict[str, sdk.Area]
) -> Procedure:
    roles = [sdk.choice_named(sdk.Role, name, "roles") for name in _names(values["roles"])]
    if set(roles) - set(TRAINEES):
        raise sdk.Refused({"roles": _("Auditors and lab systems are not trained.")})
    places = [_found(areas, name.casefold(), "areas") for name in _names(values["areas"])]
    retired_on = _past(values, "retired_on")
    procedure = sdk.save(
        Procedure(code=values["procedure"], title=values["title"], roles=roles),
        owner=values["owner"] and _found(accounts, values["owner"].casefold(), "owner"),
        reviewed_on=_past(values, "reviewed_on"),
        retired_on=retired_on,
        status=Procedure.Status.RETIRED if retired_on else Procedure.Status.IN_USE,
        **{} if values["review_years"] is None else {"review_years": values["review_years"]},
    )
    procedure.areas.set(places)
    job.count(PROCEDURES_ADDED)
    return procedure


def load_training(job: sdk.Job, chunks: Iterator[list[sdk.Row]]) -> None:
    accounts, added = _accounts(), []
    issued = ProcedureVersion.objects.exclude(source_system="").values_list(
        "procedure__code", "version", "pk"
    )
    versions = {(code.upper(), number): pk for code, number, pk in issued}
    known = set(Training.valid().values_list("version", "owner"))
    for line, values, _further in _rows(job, chunks):
        with job.refusing(line):
            if not (version := versions.get((values["procedure"].upper(), values["version"]))):
                raise sdk.Refused(
                    {"version": _("No such version was imported. One approved here is signed here.")}
                )
            person = _found(accounts, values["person"].casefold(), "person")
            if (version, person.pk) in known:
                raise sdk.Refused(_("This training is already recorded."))
            known.add((version, person.pk))
            day = _past(values, "trained_on")
            added.append(
                Training(version_id=version, owner=person, trained_on=day, source_system=job.history_from)
            )
    job.count(TRAININGS_ADDED, len(Training.objects.bulk_create(added, batch_size=2000)))


KINDS = [
    sdk.Kind(
        "procedures",
        _("Procedures"),
        (sdk.Role.QA,),
        [
            CODE,
            VERSION,
            Column("title", required=True, holds_any_words=True),
            Column(
                "effective_on", Type.DATE, ["effective", "effective date", "effective from"], required=True
            ),
            Column("change", holds_any_words=True),
            Column("owner", help=_("A user name.")),
            Column("roles", help=_("Those that must know it, separated by |.")),
            Column("areas", help=_("Their codes, separated by |.")),
            Column("review_years", Type.INTEGER),
            Column("reviewed_on", Type.DATE, ["last review"]),
            Column("retired_on", Type.DATE, ["retired"]),
        ],
        load_procedures,
        help=_("History: one row for each version. QA then supplies the file of each version in force."),
    ),
    sdk.Kind(
        "training",
        _("Training records"),
        (sdk.Role.QA,),
        [
            CODE,
            VERSION,
            Column("person", aliases=["user", "user name", "trainee"], required=True, help=_("A user name.")),
            Column("trained_on", Type.DATE, ["trained", "date"], required=True),
        ],
        load_training,
        help=_("History: one row for each person and imported version."),
    ),
]
