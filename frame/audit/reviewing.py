"""A record's audit trail as its reviewer sees it: the exceptions in words, and how far the trail goes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.db import models
from django.utils.text import capfirst

from frame.audit.exceptions import Found, exceptions_of
from frame.audit.stories import union
from frame.audit.timeline import Change, actor_in_words, tell
from frame.records.display import labelled, plain
from frame.records.models import Record
from frame.records.signing import canonical, digest_of
from frame.records.tables import select

MOST_OF_A_KIND = 50
"""Each kind is cut apart, so that a thousand late entries do not crowd out one corrected value."""
Names = dict[tuple[Any, str, int], str]
"""By model, path and id."""


@dataclass(frozen=True)
class TrailAsShown:
    """Plain values, which can be stored and signed."""

    entries: int
    last_entry: int
    exceptions: list[dict[str, Any]]
    """For each kind: its `key`, `label` and `count`, and its first entries as `listed`."""

    @property
    def mark(self) -> str:
        """Changes whenever the trail grows."""
        counts = {kind["key"]: kind["count"] for kind in self.exceptions}
        return digest_of(canonical([self.entries, self.last_entry, counts]))


def trail_as_shown(record: Record) -> TrailAsShown:
    trail = exceptions_of(record._meta.db_table, record.pk, MOST_OF_A_KIND)
    whole = [each.entry for each in trail.found if not (each.kind.about or each.kind.shows)]
    moments = dict(zip(whole, tell(whole, with_owners=True), strict=True)) if whole else {}
    names, listed = _look_up(trail.found), defaultdict(list)
    for found in trail.found:
        kind, entry, full_name = found
        if moment := moments.get(entry):
            about, changes = moment.what, moment.changes
        else:
            parts = (names.get((kind.model, path, entry.row_id)) for path in kind.about)
            about, changes = ", ".join(filter(None, parts)), list(_changes(found, names))
        listed[kind].append(
            {
                "entry": entry.pk,
                "at": plain(entry.at),
                "who": actor_in_words(entry.actor, full_name),
                "about": about,
                "values": [str(change) for change in changes],
                "reason": (entry.new or {}).get("reason") or entry.reason,
            }
        )
    exceptions = [
        {"key": kind.key, "label": str(kind.label), "count": count, "listed": listed[kind]}
        for kind, count in trail.counts.items()
    ]
    return TrailAsShown(trail.entries, trail.last_entry, exceptions)


def _shown(found: Found) -> Iterator[tuple[Any, str, Any, Any]]:
    """Yield each field to show that the entry holds, with the path on from it, and its old and new value."""
    old, new = found.entry.old or {}, found.entry.new or {}
    for path in found.kind.shows:
        name, _separator, onward = path.partition("__")
        field = found.kind.model._meta.get_field(name)
        if (before := old.get(field.column)) != (after := new.get(field.column)):
            yield field, onward, before, after


def _changes(found: Found, names: Names) -> Iterator[Change]:
    for field, onward, *sides in _shown(found):
        old, new = (
            names.get((field.related_model, onward, value), plain(value)) if onward else _worded(field, value)
            for value in sides
        )
        if old or new:
            yield Change(
                str(capfirst(field.verbose_name)), old, new, bool(found.entry.old and found.entry.new)
            )


def _worded(field: Any, value: Any) -> str:
    return plain(labelled(field, field.to_python(value) if isinstance(field, models.DateField) else value))


def _look_up(exceptions: list[Found]) -> Names:
    """Read every name that the exceptions need, of whichever tables, in one query."""
    wanted: dict[tuple[Any, str], set[int]] = defaultdict(set)
    for found in exceptions:
        for path in found.kind.about:
            wanted[found.kind.model, path].add(found.entry.row_id)
        for field, onward, *sides in _shown(found):
            if onward:
                wanted[field.related_model, onward].update(filter(None, sides))
    if not wanted:
        return {}
    keys = list(wanted)
    template = "SELECT {}, id, to_json(name) #>> '{{}}' FROM ({}) AS names (id, name) WHERE id = ANY (%s)"
    sql, values = union(
        [(template.format(place, _names_sql(*key)), (list(wanted[key]),)) for place, key in enumerate(keys)]
    )
    return {(*keys[at], pk): _worded(_end_of(*keys[at]), name) for at, pk, name in select(sql, *values)}


@cache
def _names_sql(model: Any, path: str) -> str:
    return str(model._base_manager.order_by().values_list("pk", path).query)


def _end_of(model: Any, path: str) -> Any:
    name, _separator, onward = path.partition("__")
    field = model._meta.get_field(name)
    return _end_of(field.related_model, onward) if onward else field
