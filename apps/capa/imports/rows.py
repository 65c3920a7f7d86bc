"""Reading a file's rows as unsaved nonconformances."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import Max
from django.utils.translation import gettext as _

from apps.capa.imports.counts import ALREADY_THERE, ENTRIES_ADDED, UNKNOWN_BATCHES, UNKNOWN_PRODUCTS
from apps.capa.imports.overlap import refuse_known_elsewhere, stored_cases, traits_of
from apps.capa.imports.words import OPEN, risk_named, status_named
from apps.capa.models import Action, EffectivenessCheck, ListEntry, Nonconformance
from apps.capa.models.action import UNCLASSIFIED, VERDICTS
from apps.capa.services.reporting import as_title, check_times
from apps.capa.services.site import new_entry
from apps.products.models import Batch, Product
from apps.products.services.batches import find_batches
from frame.imports.kinds import Job, Row, choice_named
from frame.imports.overlap import Overlap, local_time
from frame.imports.own_fields import OwnFields
from frame.imports.services.running import wait_for_others
from frame.records.display import plain
from frame.records.models import User
from frame.records.refusals import Refused
from frame.records.roles import PEOPLE
from frame.site.models import Area

Status, List = Nonconformance.Status, ListEntry.List
NOT_APPLICABLE = ("n/a", "n.a.")
NAMING = ("product", "batches", "owner", "risk", "root_cause", "actions", "action_owner", "effectiveness")
"""Columns that name a record or a choice. In these, N/A is the usual way to name none."""
RELATIONS = [each.name for each in Nonconformance._meta.fields if each.is_relation]


@dataclass
class ImportedCase:
    line: int
    case: Nonconformance
    times: list[datetime | None]
    batches: list[Batch] = field(default_factory=list)
    root_causes: list[ListEntry] = field(default_factory=list)
    actions: list[tuple[Action, str]] = field(default_factory=list)
    """Each with the verdict on it, if there is one."""
    own_values: dict[Any, Any] = field(default_factory=dict)
    """Of the site's own fields."""


def _several(text: str | None, separators: str = ";|\n") -> list[str]:
    return [part.strip() for part in re.split(f"[{separators}]", text or "") if part.strip()]


def _without_not_applicable(values: dict[str, Any]) -> dict[str, Any]:
    return values | {name: None for name in NAMING if (values[name] or "").casefold() in NOT_APPLICABLE}


def _by_names(records: Any, *names: str) -> dict[str, Any]:
    """Index records by the first of these fields, and by the others where they name only one."""
    found: dict[str, Any] = {}
    for name in reversed(names):
        groups = defaultdict(list)
        for record in records:
            groups[getattr(record, name).casefold()].append(record)
        found |= {key: group[0] for key, group in groups.items() if len(group) == 1}
    return found


class CaseReader:
    def __init__(self, job: Job, handling: list[str]) -> None:
        self.job, self.handling = job, handling
        self.products = _by_names(Product.objects.all(), "code", "name")
        self.areas = _by_names(Area.objects.all(), "code", "name")
        self.people = _by_names(User.holding(*PEOPLE), "username", "email", "full_name")
        self.entries = {(entry.pick_list, entry.label.lower()): entry for entry in ListEntry.objects.all()}
        self.own = OwnFields(job, Nonconformance)
        self.identifiers: set[str] = set()
        wait_for_others("nonconformances from files")
        self.last_before = Nonconformance.objects.aggregate(last=Max("pk"))["last"] or 0
        self.overlap = Overlap(job)

    def read(self, rows: list[Row]) -> tuple[list[ImportedCase], list[ImportedCase]]:
        """Return the sound rows that are new, and those whose identifier is known. Report the others."""
        ids = [row.values["external_id"] for row in rows if row.values["external_id"]]
        known = Nonconformance.objects.filter(source_system=self.job.history_from, external_id__in=ids)
        stored = dict(known.exclude(external_id="").values_list("external_id", "description"))
        found: list[ImportedCase] = []
        again: list[ImportedCase] = []
        for row in rows:
            with self.job.refusing(row.line):
                (found if self._is_new(row.values, stored) else again).append(self._case(row))
        refuse_known_elsewhere(self.job, [(each.line, each.case) for each in found], self.last_before)
        traits = [traits_of(self.job, each.case, each.batches, each.times) for each in found]
        repeats = self._overlap(rows).repeats(traits, [(each.line, "") for each in found])
        if repeats:
            self.job.count(ALREADY_THERE, len(repeats))
        return [each for index, each in enumerate(found) if index not in repeats], again

    def _overlap(self, rows: list[Row]) -> Overlap:
        """Look at each stored case once, so that it stands for one row of the whole file."""
        descriptions = {row.values["description"] for row in rows}
        self.overlap.add(
            stored_cases(self.job, descriptions - self.overlap.unpaired.keys(), self.last_before)
        )
        return self.overlap

    def _is_new(self, values: dict[str, Any], stored: dict[str, str]) -> bool:
        if not values["description"]:
            raise Refused({"description": _("A value is required.")})
        if not (identifier := values["external_id"]):
            return True
        if identifier in self.identifiers:
            raise Refused({"external_id": _("“%(id)s” stands in an earlier row too.") % {"id": identifier}})
        self.identifiers.add(identifier)
        if identifier not in stored:
            return True
        if stored[identifier] != values["description"] and not self.job.options["changed_rows"]:
            message = _("“%(id)s” was imported before, with another description.")
            raise Refused({"external_id": message % {"id": identifier}})
        return False

    def _case(self, row: Row) -> ImportedCase:
        values: dict[str, Any] = _without_not_applicable(row.values)
        case = Nonconformance(
            source_system=self.job.history_from,
            title=as_title(values["title"] or values["description"]),
            occurred_at=values["occurred_at"],
            noticed_at=values["noticed_at"],
            imported_details={
                name: text
                for index, (name, text) in enumerate(zip(self.job.further, row.further, strict=True))
                if text and index not in self.own.fields
            },
            **{
                name: values[name] or ""
                for name in ("external_id", "description", "immediate_action", "equipment")
            },
            **{name: self._entry(name, values[name], name) for name in List.values[:4]},
        )
        if values["title"] and values["title"] not in (case.title, case.description):
            self._keep(case, "title", values["title"])
        case.area = self.areas.get((values["area"] or "").casefold())
        if case.area is None:
            self._keep(case, "area", values["area"])
        found = ImportedCase(row.line, case, [values["reported_at"], case.occurred_at, case.noticed_at])
        found.own_values = self.own.values(row.further)
        self._read_product_and_batches(found, values)
        if self.job.is_history:
            self._read_handling(found, values)
        else:  # A live case goes through every step here, whatever the file says of it.
            for name in ("reported_at", *self.handling):
                self._keep(case, name, values[name])
        check_times(case)
        case.clean_fields(exclude=["number", *RELATIONS])
        if too_long := [
            each.name for each in case._meta.fields if len(str(vars(case).get(each.name))) > 10_000
        ]:
            raise Refused(dict.fromkeys(too_long, _("A text may have at most 10,000 characters.")))
        return found

    def _keep(self, case: Nonconformance, name: str, value: Any) -> None:
        if value:
            case.imported_details[self.job.headers.get(name) or name] = plain(value)

    def _read_product_and_batches(self, found: ImportedCase, values: dict[str, Any]) -> None:
        case = found.case
        if name := values["product"]:
            case.product = self.products.get(name.casefold())
            if case.product is None:
                if not self.job.is_history:
                    raise Refused({"product": _("There is no product “%(name)s”.") % {"name": name}})
                self._keep(case, "product", name)
                self.job.count(UNKNOWN_PRODUCTS)
        for name in _several(values["batches"], ",;|\n"):
            try:
                found.batches += find_batches([name], case.product.code if case.product else "")
            except Refused as refusal:
                if not self.job.is_history:
                    raise Refused({"batches": refusal.messages}) from refusal
                self._keep(case, "batches", values["batches"])
                self.job.count(UNKNOWN_BATCHES)

    def _entry(self, pick_list: str, label: str | None, column: str) -> Any:
        if not label:
            return None
        label = " ".join(label.split())
        if (pick_list, label.lower()) not in self.entries:
            if not self.job.is_history:
                raise Refused({column: _("The pick list has no “%(label)s”.") % {"label": label}})
            if len(label) > 200:
                raise Refused(
                    {column: _("A pick list's label has at most 200 characters. Is this free text?")}
                )
            entry = self.entries[pick_list, label.lower()] = new_entry(pick_list, label)
            entry.save()
            self.job.count(ENTRIES_ADDED)
        return self.entries[pick_list, label.lower()]

    def _person(self, case: Nonconformance, column: str, name: str | None) -> User | None:
        person: User | None = self.people.get(name.casefold()) if name else None
        if person is None:
            self._keep(case, column, name)
        return person

    def _read_handling(self, found: ImportedCase, values: dict[str, Any]) -> None:
        case = found.case
        if values["reported_at"] is None:
            raise Refused(
                {"reported_at": _("History keeps its own dates. Give the day when it was reported.")}
            )
        case.reported_at, case.due_on = values["reported_at"], values["due_on"]
        case.owner = self._person(case, "owner", values["owner"])
        case.category = self._entry(List.CATEGORY, values["category"], "category")
        if risk := values["risk"]:
            case.risk = risk_named(risk)
        for name in ("assessment", "evidence", "other_batches", "human_error_note"):
            setattr(case, name, values[name] or "")
        found.root_causes = [
            self._entry(List.ROOT_CAUSE, each, "root_cause") for each in _several(values["root_cause"])
        ]
        case.status = self._status(values)
        if case.is_open and values["closed_on"]:
            raise Refused({"closed_on": _("An open case has no day of closure.")})
        if values["closed_on"] and values["closed_on"] < local_time(case.reported_at, self.job.zone).date():
            raise Refused(
                {"closed_on": _("It cannot be closed before it was reported. Are day and month swapped?")}
            )
        case.ended_on = values["closed_on"]
        case.closure = Nonconformance.Closure.ELSEWHERE if case.status == Status.CLOSED else ""
        for each in values.get("action_rows", [values]):
            self._read_actions(found, _without_not_applicable(each))

    def _status(self, values: dict[str, Any]) -> str:
        if text := values["status"]:
            if (status := status_named(text)) != OPEN:
                return status
        elif values["closed_on"] or not self.job.headers.keys() & {"status", "closed_on"}:
            return Status.CLOSED
        elif "status" in self.job.headers:
            raise Refused({"status": _("Say whether this case is open or closed.")})
        if not (values["category"] and values["risk"]):
            return Status.REPORTED
        return Status.INVESTIGATING if values["root_cause"] or values["actions"] else Status.ASSESSED

    def _read_actions(self, found: ImportedCase, values: dict[str, Any]) -> None:
        case, labels = found.case, _several(values["actions"])
        words = [each.strip() for each in (values["action_description"] or "").split("|") if each.strip()]
        labels = labels or [UNCLASSIFIED] * len(words)
        if words and len(words) not in (1, len(labels)):
            raise Refused({"action_description": _("Give it once for all its actions, or once for each.")})
        verdicts = [
            choice_named(EffectivenessCheck.Status, each, "effectiveness")
            for each in _several(values["effectiveness"])
        ]
        if verdicts and (
            not labels or len(verdicts) not in (1, len(labels)) or set(verdicts) - set(VERDICTS)
        ):
            message = _(
                "Give effective, ineffective or inconclusive: once for all its actions, or once for each."
            )
            raise Refused({"effectiveness": message})
        owner = (
            self._person(case, "action_owner", values["action_owner"])
            if values["action_owner"]
            else case.owner
        )
        is_done = values["action_done_on"] or verdicts or case.status == Status.CLOSED
        status = "done" if is_done else "open" if case.is_open else "cancelled"
        for position, label in enumerate(labels):
            action = Action(
                type=self._entry(List.ACTION_TYPE, label, "actions"),
                description=words[position % len(words)] if words else label,
                owner=owner,
                due_on=values["action_due_on"] or case.due_on,
                status=status,
                done_on=values["action_done_on"],
                source_system=case.source_system,
            )
            found.actions.append((action, verdicts[position % len(verdicts)] if verdicts else ""))
