"""Importing nonconformances: new reports, or the history of another system."""

import re
from collections.abc import Iterator

from django import forms
from django.utils.translation import gettext_lazy as _

from apps.capa.imports.changes import settle_changes
from apps.capa.imports.counts import OPENED
from apps.capa.imports.grouping import by_case
from apps.capa.imports.history import store_history
from apps.capa.imports.rows import NOT_APPLICABLE, CaseReader
from apps.capa.imports.words import risk_named, status_named
from apps.capa.models import Nonconformance
from apps.capa.services.reporting import open_nonconformances
from apps.capa.services.training import learn_again
from frame.imports.kinds import Column, Job, Kind, Row, Type
from frame.imports.overlap import OverlapOptions
from frame.imports.own_fields import own_field, own_field_type
from frame.records.roles import Role
from frame.site.fields import store

SEVERAL = _("Several are separated by ; or |.")
REPORT = [
    Column(
        "external_id",
        aliases=[
            "id",
            "identifier",
            "event id",
            "number",
            "reference",
            "deviation number",
            "deviation no",
            "deviation id",
        ],
        help=_("Its identifier in the other system. One that was imported before is not added again."),
    ),
    Column(
        "title",
        aliases=["summary", "subject"],
        holds_any_words=True,
        help=_("By default the beginning of the description."),
    ),
    Column(
        "description",
        aliases=["what happened", "details"],
        required=True,
        may_be_blank=True,
        holds_any_words=True,
    ),
    Column(
        "reported_at",
        Type.TIME,
        ["date", "reported", "reported on", "date reported", "opened", "date opened", "created"],
        help=_("History needs it."),
    ),
    Column("occurred_at", Type.TIME, ["occurred", "occurred on"]),
    Column("noticed_at", Type.TIME, ["noticed", "detected", "discovered"]),
    Column(
        "product",
        is_from_list=True,
        aliases=["product code"],
        help=_("Its code or name. History keeps an unknown one as text."),
    ),
    Column(
        "batches",
        aliases=["batch", "batch number", "batch no", "lot", "lots", "lot number", "lot no"],
        help=_("Their numbers. History holds none."),
    ),
    Column(
        "area",
        is_from_list=True,
        aliases=["area or room"],
        help=_("Its code or name. An unknown one is kept as text."),
    ),
    Column("immediate_action", aliases=["containment"]),
    Column(
        "type",
        is_from_list=True,
        help=_("History adds the labels that it brings to this pick list and the others."),
    ),
    Column("equipment", help=_("Its code.")),
    Column("suspected_object", is_from_list=True),
    Column("reported_cause", is_from_list=True),
    Column("department", is_from_list=True, aliases=["source", "source department"]),
]
HANDLING = [
    Column(
        "status",
        is_from_list=True,
        aliases=["state"],
        help=_(
            "History only, as are those below: closed, cancelled, open, or a stage. Without it, see closed_on."
        ),
    ),
    Column(
        "closed_on",
        Type.DATE,
        ["closed", "closed at", "date closed", "closed date", "closure date"],
        help=_("Blank means open. Without either column, all are closed."),
    ),
    Column(
        "owner",
        is_from_list=True,
        aliases=["assigned to", "assignee"],
        help=_("A user name, full name or e-mail address."),
    ),
    Column("due_on", Type.DATE, ["due", "due date"]),
    Column("category", is_from_list=True, aliases=["defect category"]),
    Column(
        "risk",
        is_from_list=True,
        aliases=["risk class", "severity"],
        help=_("critical, major, minor, undetermined, or Class I, II, III."),
    ),
    Column("assessment"),
    Column("root_cause", aliases=["root causes", "cause"], help=SEVERAL),
    Column("evidence", aliases=["investigation"]),
    Column("other_batches", aliases=["effect on other batches"]),
    Column("human_error_note"),
    Column("actions", aliases=["action", "action type", "action types"], help=SEVERAL),
    Column(
        "action_description",
        aliases=["remedy", "remedies"],
        holds_any_words=True,
        help=_(
            "What was done, in words, which the advisor then suggests. For several actions, separate them by |."
        ),
    ),
    Column("action_owner", help=_("By default the case's.")),
    Column("action_due_on", Type.DATE, ["action due"], help=_("By default the case's.")),
    Column(
        "action_done_on", Type.DATE, ["action done"], help=_("An open case's actions are open without it.")
    ),
    Column(
        "effectiveness",
        is_from_list=True,
        help=_("effective, ineffective or inconclusive: of all its actions, or of each in turn."),
    ),
]


def _refuse_overlooked(job: Job, fields: list[str], words: str) -> None:
    """Kept as text, such a column would leave a batch without its hold, or have an open case stored as closed."""
    if job.headers.keys().isdisjoint(fields):
        cause = _(
            "This column may give “%(fields)s”. Map it to that, ignore it, or rename it to keep it as text."
        )
        for header in filter(re.compile(rf"(?<![a-z])({words})", re.IGNORECASE).search, job.further):
            if not own_field(Nonconformance, header):
                job.refuse(None, header, cause % {"fields": _("” or “").join(fields)})


class Options(OverlapOptions):
    changed_rows = forms.ChoiceField(
        label=_("Changed rows"),
        required=False,
        choices=[
            ("", _("Stop and list them")),
            ("take", _("Take the changes over")),
            ("keep", _("Keep the cases as they are")),
        ],
        help_text=_("Rows whose case was imported before and has changed since: take or keep."),
    )


def check(job: Job, rows: list[Row]) -> None:
    _check_headers(job)
    for line, values, _further in rows if job.is_history else ():
        for name, read in (("status", status_named), ("risk", risk_named)):
            if values[name] and values[name].casefold() not in NOT_APPLICABLE:
                with job.refusing(line):
                    read(values[name])


def _check_headers(job: Job) -> None:
    if job.is_history:
        _refuse_overlooked(job, ["status", "closed_on"], "status|clos(ed|ure|ing)|complet(ed|ion)")
    else:
        _refuse_overlooked(job, ["batches"], "batch|lots?(?![a-z])")


def load(job: Job, chunks: Iterator[list[Row]]) -> None:
    _check_headers(job)
    reader = CaseReader(job, [column.name for column in HANDLING])
    for rows in by_case(job, chunks):
        found, again = reader.read(rows)
        settle_changes(job, again)
        if job.problems:
            continue
        if job.is_history:
            store_history(job, found)
        else:
            opened = open_nonconformances(job.user, [(each.case, each.batches) for each in found])
            job.count(OPENED, len(opened))
        for each in found if not job.problems else ():
            store(each.case, each.own_values, is_history=job.is_history)
    if job.is_history and not job.problems:
        learn_again()


NONCONFORMANCE_FILES = Kind(
    "nonconformances",
    _("Nonconformances"),
    (Role.ANALYST, Role.QA),
    [*REPORT, *HANDLING],
    load,
    Options,
    further_type=lambda job, name: own_field_type(Nonconformance, name) or Type.TEXT,
    check=check,
    further=Column(
        "detail", help=_("One of the site's own fields. Any other is kept as text, under its header.")
    ),
    help=_(
        "One row for each case, or for each of its actions. Live rows are reported anew, and hold their batches."
    ),
)
