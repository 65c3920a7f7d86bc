"""Importing specifications: one row for each limit."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from django.db.models.functions import Upper
from django.utils.translation import gettext_lazy as _

from analytics.sampling.plans import standard_aql
from apps.products.imports.catalogue import add_product, add_test, is_code
from apps.products.imports.counts import (
    DRAFTS_ADDED,
    LIMITS_ADDED,
    SPECIFICATIONS_ADDED,
    TESTS_EXTENDED,
)
from apps.products.models import Characteristic, Limit, Product, Stage
from apps.products.services import catalogue, specifications
from apps.products.services.limit_figures import figure_in
from apps.products.services.limit_rules import check_complete
from frame.imports.kinds import Column, Job, Kind, Row, Type, choice_named
from frame.imports.reading.headers import units_in
from frame.notation.units import check_unit, one_unit
from frame.records.refusals import Refused

NUMBER = Type.DECIMAL_TEXT
ABOUT_THE_TEST = [
    Column(
        "product",
        aliases=["product code", "material"],
        required=True,
        help=_("Its code. A new one is added."),
    ),
    Column("product_name"),
    Column("product_kind", help=_("product (the default) or material.")),
    Column(
        "effective_on",
        Type.DATE,
        ["effective", "effective from"],
        month_means="first",
        help=_("For history: one version a date."),
    ),
    Column(
        "characteristic",
        aliases=["test", "parameter", "code"],
        required=True,
        holds_any_words=True,
        help=_("Its code. A new one is added: “Loss on drying” as loss_on_drying, with that name and alias."),
    ),
    Column("name", aliases=["characteristic name", "test name"], holds_any_words=True),
    Column(
        "kind",
        is_from_list=True,
        help=_("numeric, choice or calculated. By default it follows from the other columns."),
    ),
    Column("unit", aliases=["units"], is_from_list=True),
    Column("options", aliases=["answers"], help=_("A choice's possible answers, separated by |.")),
    Column("aliases", help=_("Other names of the test, separated by |.")),
]
ABOUT_THE_LIMIT = [
    Column("stage", is_from_list=True, help=_("incoming, in_process or release (the default).")),
    Column("method", aliases=["test method"]),
    Column(
        "lower", NUMBER, ["lower limit", "min", "minimum", "lsl"], help=_("Its decimals decide the rounding.")
    ),
    Column("upper", NUMBER, ["upper limit", "max", "maximum", "usl"]),
    Column("alert_lower", NUMBER, ["lower alert limit"]),
    Column("alert_upper", NUMBER, ["upper alert limit"]),
    Column("possible_lower", NUMBER, ["lowest possible value"]),
    Column("possible_upper", NUMBER, ["highest possible value"]),
    Column("accepted", aliases=["passing answers"], help=_("A choice's passing answers, separated by |.")),
    Column(
        "rule", is_from_list=True, help=_("each (the default), mean, dissolution, uniformity or sampling.")
    ),
    Column("replicates", Type.INTEGER),
    Column("q", NUMBER),
    Column("uniformity_target", NUMBER),
    Column("aql", help=_("For sampling, such as 0.65.")),
    Column("inspection_level", help=_("For sampling: I, II, III, or S-1 to S-4.")),
    Column("lod", NUMBER),
    Column("loq", NUMBER),
    Column("formula"),
    Column(
        "below_limit", help=_("How a formula counts inputs below a limit: zero, half or bound (the default).")
    ),
]
CHOICES: dict[str, Any] = {
    "product_kind": Product.Kind,
    "kind": Characteristic.Kind,
    "stage": Stage,
    "rule": Limit.Rule,
    "below_limit": Limit.BelowLimit,
}
LISTS = ("options", "aliases", "accepted")
NUMBERS = [column.name for column in ABOUT_THE_LIMIT if column.type == NUMBER]
ALIASES = {column.name: tuple(column.aliases) for column in ABOUT_THE_LIMIT}


def load(job: Job, chunks: Iterator[list[Row]]) -> None:
    versions: dict[tuple[str, Any], list[Row]] = defaultdict(list)
    for row in chain.from_iterable(chunks):
        effective_on = row.values["effective_on"] if job.is_history else None
        versions[row.values["product"].upper(), effective_on].append(row)
    for key in sorted(versions, key=lambda key: (key[0], str(key[1] or ""))):
        with job.refusing(versions[key][0].line):
            _load_version(job, versions[key])
    if job.is_history and not job.problems:  # Only now, so that each batch finds the version of its time.
        for product in Product.objects.alias(upper=Upper("code")).filter(
            upper__in={code for code, _day in versions}
        ):
            specifications.VersionAdded.tell(job.user, product)


def _load_version(job: Job, rows: list[Row]) -> None:
    first = _given(rows[0])
    product = Product.objects.filter(code__iexact=first["product"]).first()
    if not product:
        name, kind = (
            first.get("product_name", first["product"]),
            first.get("product_kind", Product.Kind.PRODUCT),
        )
        product = add_product(job, first["product"], name, kind)
    draft = specifications.draft_specification(job.user, product, change=_change(job), copy=False)
    problems = len(job.problems)
    for row in rows:
        with job.refusing(row.line):
            given = _given(row)
            known = _known(product, given["characteristic"])
            _keep_header_signs(job, given)
            _read_figures(job, given, known)
            test = _checked(job, known, given) if known else _added(job, product, given)
            fields = {column.name: given[column.name] for column in ABOUT_THE_LIMIT if column.name in given}
            if "aql" in fields:
                with suppress(
                    ValueError
                ):  # A spreadsheet writes 1.0 as 1. The limit refuses any other value.
                    fields["aql"] = standard_aql(fields["aql"].replace(",", "."))
            specifications.add_limit(job.user, draft, characteristic=test, **fields)
            job.count(LIMITS_ADDED)
    if job.is_history:  # A faulty one too, or the next version would be refused for waiting behind a draft.
        specifications.keep_as_history(job.user, draft, effective_on=first.get("effective_on"))
    if len(job.problems) == problems:
        check_complete(list(draft.limits.select_related("characteristic")))
        job.count(SPECIFICATIONS_ADDED if job.is_history else DRAFTS_ADDED)


def _known(product: Product, text: str) -> Characteristic | None:
    tests = list(product.characteristics.all())
    found = [test for test in tests if text.casefold() in test.known_as]
    if not found and not is_code(text):
        found = [test for test in tests if text.casefold() == test.name.casefold()]
    return found[0] if len(found) == 1 else None


def _change(job: Job) -> str:
    return _("Imported by %(number)s.") % {"number": job.number}


def _given(row: Row) -> dict[str, Any]:
    given = {name: value for name, value in row.values.items() if value is not None}
    for name in given.keys() & CHOICES:
        given[name] = choice_named(CHOICES[name], given[name], name)
    for name in given.keys() & LISTS:
        given[name] = [item.strip() for item in given[name].split("|") if item.strip()]
    return given


def _keep_header_signs(job: Job, given: dict[str, Any]) -> None:
    """Under `Upper limit (<)`, 0.25 is the limit <0.25."""
    for name in given.keys() & {"lower", "upper"}:
        if (sign := re.search(r"[<>](?!=)", job.headers[name])) and given[name][0] in "-.0123456789":
            given[name] = sign[0] + given[name]


def _read_figures(job: Job, given: dict[str, Any], known: Characteristic | None) -> None:
    """Take the unit of a limit such as `0.5 %` for the row's own, with which it must agree."""
    own = given.get("unit") or (known.unit if known else "")
    for name in NUMBERS:
        if figure := figure_in(name, given.get(name, ""), own):
            try:
                in_header = units_in(re.sub("[<>≤≥=]", "", job.headers[name]), own, (name, *ALIASES[name]))
                given["unit"] = one_unit([given.get("unit"), figure.unit, *job.units[name], *in_header])
                check_unit(given["unit"], known.unit if known else given["unit"])
            except Refused as refusal:
                raise Refused({name: refusal}) from refusal


def _checked(job: Job, known: Characteristic, given: dict[str, Any]) -> Characteristic:
    if given.get("kind", known.kind) != known.kind:
        raise Refused({"kind": _("%(test)s has “%(value)s”.") % {"test": known, "value": known.kind}})
    check_unit(given.get("unit", ""), known.unit)
    answers = {option.casefold() for option in known.options}
    more = {
        "aliases": [name for name in given.get("aliases", ()) if name.casefold() not in known.known_as],
        "options": [name for name in given.get("options", ()) if name.casefold() not in answers],
    }
    if fields := {name: [*getattr(known, name), *new] for name, new in more.items() if new}:
        job.count(TESTS_EXTENDED)
        return catalogue.change_characteristic(job.user, known, reason=job.number, **fields)
    return known


def _added(job: Job, product: Product, given: dict[str, Any]) -> Characteristic:
    kind = Characteristic.Kind
    implied = kind.CALCULATED if "formula" in given else kind.CHOICE if "options" in given else kind.NUMERIC
    fields: dict[str, Any] = {
        name: given[name] for name in ("name", "kind", "unit", "options", "aliases") if name in given
    }
    try:
        return add_test(job, product, given["characteristic"], **{"kind": implied} | fields)
    except Refused as refusal:
        causes = refusal.update_error_dict({})
        raise Refused(
            {"characteristic" if name == "code" else name: each for name, each in causes.items()}
        ) from refusal


SPECIFICATION_FILES = Kind(
    "specifications",
    _("Specifications"),
    catalogue.AUTHORS,
    [*ABOUT_THE_TEST, *ABOUT_THE_LIMIT],
    load,
    help=_(
        "One row for each limit. Each product gets a draft, which QA then approves. "
        "As history it needs no approval, and judges only imported history."
    ),
)
