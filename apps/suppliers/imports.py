"""Importing suppliers with their qualifications, and received lots."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from django.utils.translation import gettext_lazy as _

from apps.suppliers import services
from apps.suppliers.forms import RECEIPT_FIELDS
from apps.suppliers.models import STAFF, Qualification, Receipt, Supplier
from qms import sdk
from qms.sdk import Column, Type

SUPPLIERS = sdk.Count("suppliers.added", _("suppliers added"))
DRAFTS = sdk.Count("qualifications.drafted", _("qualifications awaiting approval"))
RECEIPTS = sdk.Count("receipts.added", _("received lots added"))
KNOWN = sdk.Count("receipts.known", _("received lots that were there already"))


def _by_code(model: Any) -> dict[str, Any]:
    return {each.code.upper(): each for each in model.objects.all()}


def _named(known: dict[str, Any], values: dict[str, Any], column: str) -> Any:
    found = known.get(values[column].upper())
    if found is None or getattr(found, "kind", "") == "programme":
        raise sdk.Refused({column: _("“%(code)s” is not known. Add it first.") % {"code": values[column]}})
    return found


def _load_suppliers(job: sdk.Job, chunks: Iterator[list[sdk.Row]]) -> None:
    suppliers, materials = _by_code(Supplier), _by_code(sdk.Product)
    current = Qualification.objects.filter(status__in=["draft", "approved"])
    stored = set(current.values_list("supplier", "material", "valid_until"))
    for line, values, _further in chain.from_iterable(chunks):
        with job.refusing(line):
            code, details = (
                values["code"],
                {name: values[name] for name in ("name", "address") if values[name]},
            )
            if not (supplier := suppliers.get(code.upper())):
                add = sdk.step_named(Supplier, "add").service
                supplier = suppliers[code.upper()] = add(job.user, **{"code": code, "name": code, **details})
                job.count(SUPPLIERS)
            elif differing := [name for name in details if getattr(supplier, name) != details[name]]:
                raise sdk.Refused(
                    {differing[0]: _("This differs from what is stored. Change it on the supplier's page.")}
                )
            if bool(values["material"]) != bool(values["valid_until"]):
                raise sdk.Refused({"valid_until": _("A qualification needs both a material and a date.")})
            material = values["material"] and _named(materials, values, "material")
            if material and (key := (supplier.pk, material.pk, values["valid_until"])) not in stored:
                basis = values["basis"] or _("Imported by %(number)s.") % {"number": job.number}
                services.qualify(
                    job.user, supplier, material=material, valid_until=values["valid_until"], basis=basis
                )
                stored.add(key)
                job.count(DRAFTS)


def _load_lots(job: sdk.Job, chunks: Iterator[list[sdk.Row]]) -> None:
    suppliers, materials = _by_code(Supplier), _by_code(sdk.Product)
    for rows in chunks:
        wanted = {}
        for line, values, _further in rows:
            with job.refusing(line):
                given = {name: values[name] for name in RECEIPT_FIELDS if values[name] is not None}
                given |= {"supplier": _named(suppliers, values, "supplier")} if values["supplier"] else {}
                wanted[line] = _lot(job, _named(materials, values, "material"), values), given
        lots = sdk.register_batches(job.user, batches=[lot for lot, _given in wanted.values()])
        _add_receipts(job, {line: (lots[lot.code], given) for line, (lot, given) in wanted.items()})


def _lot(job: sdk.Job, material: sdk.Product, values: dict[str, Any]) -> sdk.Batch:
    fields = {name: values[name] for name in (*services.OF_THE_BATCH, "decided_on") if values[name]}
    if values["disposition"]:
        fields["status"] = sdk.choice_named(sdk.Batch.Status, values["disposition"], "disposition")
    if fields.keys() & {"status", "decided_on"} and not job.is_history:
        raise sdk.Refused(
            {"disposition": _("Only history brings its disposition. QA signs that of a live lot.")}
        )
    lot = sdk.checked_batch(job, material, values["lot"], **fields)
    lot.code = sdk.Batch.code_for(material.code, lot.number)
    return lot


def _add_receipts(job: sdk.Job, rows: dict[int, tuple[sdk.Batch, dict[str, Any]]]) -> None:
    lots = [lot for lot, _given in rows.values()]
    sdk.Batch.lock_all(lot.pk for lot in lots)
    stored = {
        each.batch_id: each for each in Receipt.objects.filter(batch__in=lots).select_related("supplier")
    }
    for line, (lot, given) in rows.items():
        with job.refusing(line):
            if job.is_history and not lot.is_history:
                raise sdk.Refused({"lot": _("%(lot)s is a live lot, and takes no history.") % {"lot": lot}})
            if not (receipt := stored.get(lot.pk)):
                stored[lot.pk] = services.add_receipt(job.user, lot, given)
            elif differing := [name for name in given if getattr(receipt, name) != given[name]]:
                raise sdk.Refused({differing[0]: _("Its receipt says otherwise. QA can correct that.")})
            job.count(KNOWN if receipt else RECEIPTS)


FILES = [
    sdk.Kind(
        "suppliers",
        _("Suppliers"),
        STAFF,
        [
            Column("code", aliases=["supplier", "vendor", "supplier code"], required=True),
            Column("name", aliases=["supplier name"], holds_any_words=True),
            Column("address", holds_any_words=True),
            Column("material", help=_("The code of a material that it is qualified for.")),
            Column("valid_until", Type.DATE, ["expires", "qualified until"], month_means="last"),
            Column("basis", holds_any_words=True),
        ],
        _load_suppliers,
        help=_(
            "One row for each supplier and material. A qualification arrives as a draft, which QA approves."
        ),
    ),
    sdk.Kind(
        "received_lots",
        _("Received lots"),
        STAFF,
        [
            Column("material", aliases=["product"], required=True),
            Column("lot", aliases=["batch", "lot number"], required=True),
            Column("supplier", aliases=["vendor"], is_from_list=True),
            Column("supplier_lot", aliases=["vendor lot"]),
            Column("received_on", Type.DATE, ["received", "date"], required=True),
            Column("units", Type.INTEGER, ["lot size"]),
            Column("quantity"),
            Column("manufactured_on", Type.DATE, ["manufactured"], month_means="first"),
            Column("expires_on", Type.DATE, ["expires", "expiry"], month_means="last"),
            Column("disposition", is_from_list=True, help=_("For history: released or rejected.")),
            Column("decided_on", Type.DATE, ["released on"]),
        ],
        _load_lots,
        help=_(
            "A lot that is registered already gets only its receipt. History counts on the scorecard alone."
        ),
    ),
]
