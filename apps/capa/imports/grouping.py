"""Logs that give a case one row for each of its actions."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from django.utils.translation import gettext as _

from frame.imports.kinds import Job, Row
from frame.records.display import plain

OF_AN_ACTION = ("actions", "action_owner", "action_due_on", "action_done_on", "effectiveness")
CASES_AT_ONCE = 5000


def by_case(job: Job, chunks: Iterable[list[Row]]) -> Iterator[list[Row]]:
    """Yield one row for each case. Its value `action_rows` holds the values of each row that it had."""
    if not job.headers.keys() >= {"external_id", "actions"}:
        yield from chunks
        return
    cases: dict[str | int, Row] = {}
    case = None
    for row in chain.from_iterable(chunks):
        identifier = row.values["external_id"]
        continues = row.values["actions"] and not (identifier or row.values["description"])
        if case := case if continues else cases.get(identifier):
            _join(job, case, row)
        else:
            values = row.values | {"action_rows": [row.values]}
            case = cases[identifier or row.line] = Row(row.line, values, list(row.further))
    rows = iter(cases.values())
    while some := list(islice(rows, CASES_AT_ONCE)):
        yield some


def _join(job: Job, case: Row, row: Row) -> None:
    """A further row may leave the case's own columns empty, or repeat them."""
    own = [row.values[name] for name in OF_AN_ACTION]
    if any(own == [earlier[name] for name in OF_AN_ACTION] for earlier in case.values["action_rows"]):
        return job.refuse(row.line, "external_id", _("This case and action stand in an earlier row too."))
    case.values["action_rows"].append(row.values)
    for name, value in row.values.items():
        if value is None or value == (before := case.values[name]):
            continue
        if before is None:
            case.values[name] = value
        elif name in OF_AN_ACTION:
            case.values[name] = f"{plain(before)}; {plain(value)}"
        else:
            cause = _("Row %(row)d says “%(value)s” of the same case.")
            job.refuse(row.line, name, cause % {"row": case.line, "value": plain(before)[:100]})
    further: list[object] = case.further  # type: ignore[assignment]
    for index, (before, value) in enumerate(zip(further, row.further, strict=True)):
        if value is not None and value != before:
            further[index] = value if before is None else f"{before}; {value}"
    return None
