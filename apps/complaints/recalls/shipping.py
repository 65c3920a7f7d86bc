"""Taking in shipments, the same way from a page, a program and a file."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from django.db.models import Q
from django.db.models.functions import Upper
from django.utils.translation import gettext_lazy as _

from apps.complaints.models import Consignee, Recall, Shipment
from qms import sdk

Line = dict[str, Any]
"""The values of one shipment, named as the columns of a file are."""
UNFIT = sdk.Phrase(
    "shipment.unfit", _("A shipment was recorded of a batch that is held or not released: %(batches)s")
)
RECALLED = sdk.Phrase("shipment.recalled", _("A further shipment was recorded of a batch in %(recall)s."))
OWN = ("reference", "shipped_on", "quantity", "unit")
ABOUT_THE_CONSIGNEE = {"consignee_name": "name", "contact": "contact", "country": "country"}
MOST_NAMED = 20


class BatchFinder:
    """Finds the batches of many lines in one query."""

    def __init__(self, lines: Iterable[Line]) -> None:
        numbers = {
            part.upper()
            for line in lines
            for part in (line["batch"] or "", (line["batch"] or "").partition(":")[2])
        }
        batches = (
            sdk.Batch.objects.annotate(upper=Upper("number"))
            .filter(upper__in=numbers)
            .exclude(status="cancelled")
        )
        self.known = defaultdict(list)
        for pk, number, code in batches.values_list("pk", "upper", "code"):
            self.known[number].append(pk)
            self.known[sdk.as_written(code)].append(pk)

    def ids(self) -> set[int]:
        return {pk for found in self.known.values() for pk in found}

    def __call__(self, line: Line) -> int:
        name = f"{line['product']}:{line['batch']}" if line.get("product") else line["batch"]
        found = self.known.get(name.upper(), ())
        if len(found) != 1:
            cause = (
                _("Several products have a batch “%(name)s”. Give its product.")
                if found
                else _("There is no batch “%(name)s”.")
            )
            raise sdk.Refused({"batch": cause % {"name": name}})
        return found[0]


def units_of(batches: Iterable[int]) -> dict[int, str]:
    return dict(Shipment.recorded().filter(batch__in=batches).values_list("batch", "unit").distinct())


def checked(model: Any, name: str, value: Any, column: str = "") -> Any:
    try:
        return model._meta.get_field(name).clean(value, None)
    except sdk.Refused as refusal:
        raise sdk.Refused({column or name: refusal}) from None


class Intake:
    """One request or file, inside a transaction. A line that is stored already, just so, is counted and passed over."""

    def __init__(self, source_system: str = "") -> None:
        self.source_system = source_system
        self.added = self.repeated = self.new_consignees = 0
        self._batches: set[int] = set()
        self._seen: set[tuple[str, int, int]] = set()
        self._consignees: dict[str, Consignee] = {}

    def take(self, lines: Sequence[Line], refusing: Callable[[int], Any]) -> list[Shipment]:
        """Store the lines. `refusing(index)` is a context that deals with the refusal of one."""
        find = BatchFinder(lines)
        sdk.Batch.lock_all(find.ids())
        codes = {Consignee.code_for(line["consignee"]) for line in lines} - self._consignees.keys()
        self._consignees |= Consignee.objects.in_bulk(codes, field_name="code")
        units, shipments, new = units_of(find.ids()), [], []
        same_notes = Shipment.recorded().filter(reference__in={line["reference"] for line in lines})
        stored = {(each.reference, each.batch_id, each.consignee_id): each for each in same_notes}
        for index, line in enumerate(lines):
            with refusing(index):
                shipment = self._read(line, find(line), units)
                key = (shipment.reference, shipment.batch_id, shipment.consignee_id)
                if key in self._seen:
                    raise sdk.Refused(
                        {
                            "reference": _(
                                "This delivery note names the batch twice. Add each line's number to it."
                            )
                        }
                    )
                self._seen.add(key)
                earlier = stored.get(key)
                if earlier and any(getattr(earlier, name) != getattr(shipment, name) for name in OWN):
                    raise sdk.Refused(
                        {
                            "reference": _(
                                "It is recorded with another day or quantity. Cancel that shipment first."
                            )
                        }
                    )
                shipments.append(earlier or shipment)
                new += [] if earlier else [shipment]
        sdk.insert_all(new)
        self._batches.update(each.batch_id for each in new)
        self.added += len(new)
        self.repeated += len(shipments) - len(new)
        return shipments

    def _read(self, line: Line, batch: int, units: dict[int, str]) -> Shipment:
        values = {name: checked(Shipment, name, line[name]) for name in OWN}
        unit = units.setdefault(batch, values["unit"])
        if values["unit"].casefold() != unit.casefold():
            raise sdk.Refused({"unit": _("This batch is shipped in %(unit)s.") % {"unit": unit}})
        consignee = self._consignee(line).pk
        return Shipment(
            batch_id=batch,
            consignee_id=consignee,
            source_system=self.source_system,
            **values | {"unit": unit},
        )

    def _consignee(self, line: Line) -> Consignee:
        """Add a new one. Live data brings a known one's name and address up to date."""
        code = Consignee.code_for(line["consignee"])
        given = {field: line[column] for column, field in ABOUT_THE_CONSIGNEE.items() if line.get(column)}
        known = self._consignees.get(code)
        if known is None:
            fresh = Consignee(code=checked(Consignee, "code", code, "consignee"), name=line["consignee"])
            known = self._consignees[code] = sdk.save(fresh, **given)
            self.new_consignees += 1
        elif not self.source_system and any(getattr(known, field) != value for field, value in given.items()):
            sdk.save(known, **given)
        return known

    def tell_qa(self) -> None:
        """A shipment is a fact, so one that should not have happened is stored all the same."""
        if self.source_system:
            return
        held = sdk.Hold.objects.filter(lifted_at=None).values("batch")
        unfit = sdk.Batch.objects.filter(~Q(status="released") | Q(pk__in=held), pk__in=self._batches)
        news: list[tuple[Any, Any]] = []
        if found := list(unfit.select_related("product").order_by("pk")):
            names = ", ".join(map(str, found[:MOST_NAMED])) + f" (+{len(found) - MOST_NAMED})" * (
                len(found) > MOST_NAMED
            )
            news.append((found[0], UNFIT % {"batches": names}))
        for recall in Recall.in_force().filter(scope__batch__in=self._batches).distinct():
            news.append((recall, RECALLED % {"recall": recall}))
        sdk.notify(sdk.deciders(), news)


@sdk.service()
def record_shipment(user: sdk.User, **line: Any) -> Shipment:
    intake = Intake()
    (shipment,) = intake.take([line], nullcontext)
    intake.tell_qa()
    return shipment


def record_shipments(user: sdk.User, lines: Sequence[Line]) -> Intake:
    """Store all of the lines, or refuse with the fault of each by its place in the list."""
    sdk.step_named(Shipment, "add").require(user)
    intake, faults = Intake(), {}

    @contextmanager
    def refusing(index: int) -> Iterator[None]:
        try:
            yield
        except sdk.Refused as refusal:
            faults.update(
                {f"shipments.{index}.{name}": each for name, each in refusal.update_error_dict({}).items()}
            )

    with sdk.acting(user):
        intake.take(lines, refusing)
        if faults:
            raise sdk.Refused(faults)
        intake.tell_qa()
    return intake
