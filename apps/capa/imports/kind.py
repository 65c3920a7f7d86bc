"""Importing nonconformances: new reports, or the history of another system."""

import re
from collections.abc import Iterator

from django.utils.translation import gettext_lazy as _

from apps.capa.imports.counts import OPENED
from apps.capa.imports.history import store_history
from apps.capa.imports.rows import CaseReader
from apps.capa.services.reporting import open_nonconformances
from apps.capa.services.training import learn_again
from apps.files.kinds import Column, Job, Kind, Row, Type, register
from apps.files.overlap import OverlapOptions
from apps.records.roles import Role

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
    Column("description", aliases=["what happened", "details"], required=True, holds_any_words=True),
    Column(
        "reported_at",
        Type.TIME,
        ["date", "reported", "reported on", "date reported", "opened", "date opened", "created"],
        help=_("History needs it."),
    ),
    Column("occurred_at", Type.TIME, ["occurred", "occurred on"]),
    Column("noticed_at", Type.TIME, ["noticed", "detected", "discovered"]),
    Column(
        "product", aliases=["product code"], help=_("Its code or name. History keeps an unknown one as text.")
    ),
    Column(
        "batches",
        aliases=["batch", "batch number", "batch no", "lot", "lots", "lot number", "lot no"],
        help=_("Their numbers. History holds none."),
    ),
    Column("immediate_action", aliases=["containment"]),
    Column("type", help=_("History adds the labels that it brings to this pick list and the others.")),
    Column("suspected_object"),
    Column("reported_cause"),
    Column("department", aliases=["source", "source department"]),
]
HANDLING = [
    Column(
        "status",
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
    Column("owner", aliases=["assigned to", "assignee"], help=_("A user name, full name or e-mail address.")),
    Column("due_on", Type.DATE, ["due", "due date"]),
    Column("category", aliases=["defect category"]),
    Column(
        "risk",
        aliases=["risk class", "severity"],
        help=_("critical, major, minor, undetermined, or Class I, II, III."),
    ),
    Column("assessment"),
    Column("root_cause", aliases=["root causes", "cause"], help=SEVERAL),
    Column("evidence", aliases=["investigation"]),
    Column("other_batches", aliases=["effect on other batches"]),
    Column("human_error_note"),
    Column("actions", aliases=["action", "action type", "action types"], help=SEVERAL),
    Column("action_owner", help=_("By default the case's.")),
    Column("action_due_on", Type.DATE, ["action due"], help=_("By default the case's.")),
    Column(
        "action_done_on", Type.DATE, ["action done"], help=_("An open case's actions are open without it.")
    ),
    Column(
        "effectiveness",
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
            job.refuse(None, header, cause % {"fields": _("” or “").join(fields)})


def load(job: Job, chunks: Iterator[list[Row]]) -> None:
    if job.is_history:
        _refuse_overlooked(job, ["status", "closed_on"], "status|clos(ed|ure|ing)|complet(ed|ion)")
    else:
        _refuse_overlooked(job, ["batches"], "batch|lots?(?![a-z])")
    reader = CaseReader(job, [column.name for column in HANDLING])
    for rows in chunks:
        found = reader.read(rows)
        if job.problems:
            continue
        if job.is_history:
            store_history(job, found)
        else:
            opened = open_nonconformances(job.user, [(each.case, each.batches) for each in found])
            job.count(OPENED, len(opened))
    if job.is_history and not job.problems:
        learn_again()


register(
    Kind(
        "nonconformances",
        _("Nonconformances"),
        (Role.ANALYST, Role.QA),
        [*REPORT, *HANDLING],
        load,
        OverlapOptions,
        further=Column("detail", help=_("Kept with the case as text, under its header.")),
        help=_("One row for each case. Live rows are reported anew, and hold their batches."),
    )
)
