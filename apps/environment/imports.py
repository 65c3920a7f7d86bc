"""Importing sampling points, results and organisms."""

from collections.abc import Callable, Iterator
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from apps.environment import services
from apps.environment.models import STAFF, Isolate, SamplingPoint
from apps.environment.samples import ROOMS_AND_WATER
from qms import sdk
from qms.sdk import Column, Type

POINTS = sdk.Count("environment.points", _("sampling points added"))
ORGANISMS = sdk.Count("environment.organisms", _("organisms added"))
OBJECTIONABLE = sdk.GraveCount("environment.objectionable", _("objectionable organisms"))
KNOWN = sdk.Count("environment.known", _("rows that were there already"))
TAKING = [
    Column(
        "point", aliases=["sampling point", "sample point", "location"], required=True, help=_("Its code.")
    ),
    Column(
        "taken_at",
        Type.TIME,
        ["taken", "sampled", "sampled at", "sample date", "date sampled"],
        required=True,
    ),
]


def _finder(records: QuerySet[Any], column: str) -> Callable[[str], Any]:
    known = {each.code.upper(): each for each in records}

    def find(code: str) -> Any:
        if record := known.get(code.strip().upper()):
            return record
        raise sdk.Refused({column: _("Nothing here has the code “%(code)s”.") % {"code": code}})

    return find


def _load_points(job: sdk.Job, chunks: Iterator[list[sdk.Row]]) -> None:
    area = _finder(sdk.Area.objects.all(), "area")
    product = _finder(sdk.Product.objects.filter(kind="product"), "products")
    programme = _finder(sdk.Product.objects.filter(kind="programme"), "programme")
    for line, values, _further in (row for rows in chunks for row in rows):
        with job.refusing(line):
            products = [product(code) for code in (values["products"] or "").split("|") if code]
            fields = {
                **{name: values[name] for name in ("code", "name", "every_days")},
                "medium": sdk.choice_named(SamplingPoint.Medium, values["medium"], "medium"),
                "area": area(values["area"]),
                "programme": programme(values["programme"]),
            }
            same = SamplingPoint.objects.filter(**fields).first()
            if same and set(same.products.all()) == set(products):
                job.count(KNOWN)
            else:
                services.add_point(job.user, products=products, **fields)
                job.count(POINTS)


def _load_organisms(job: sdk.Job, chunks: Iterator[list[sdk.Row]]) -> None:
    point = _finder(SamplingPoint.objects.all(), "point")
    for line, values, _further in (row for rows in chunks for row in rows):
        with job.refusing(line):
            sample = point(values["point"]).samples.filter(taken_at=values["taken_at"]).first()
            if not sample or sample.is_history != job.is_history:
                raise sdk.Refused(
                    {
                        "taken_at": _(
                            "There is no such sample. Import its results first, live or as history alike."
                        )
                    }
                )
            answer = (values["objectionable"] or "no").lower()
            if answer not in ("yes", "no"):
                raise sdk.Refused({"objectionable": _("Write yes or no.")})
            fields = {
                "organism": values["organism"],
                "colonies": values["colonies"],
                "is_objectionable": answer == "yes",
            }
            if Isolate.standing().filter(sample=sample, **fields).exists():
                job.count(KNOWN)
            else:
                services.add_organism(job.user, sample, **fields)
                job.count(OBJECTIONABLE if answer == "yes" else ORGANISMS)


IMPORTS = [
    sdk.Kind(
        "sampling_points",
        _("Sampling points"),
        (sdk.Role.QA,),
        [
            Column("code", aliases=["point"], required=True),
            Column("name", required=True, holds_any_words=True),
            Column("area", aliases=["room"], required=True, is_from_list=True, help=_("Its code.")),
            Column("medium", required=True, is_from_list=True, help=", ".join(SamplingPoint.Medium.values)),
            Column("programme", required=True, is_from_list=True, help=_("The code of a test programme.")),
            Column("every_days", Type.INTEGER),
            Column("products", help=_("The codes of those made there, separated by |.")),
        ],
        _load_points,
    ),
    sdk.result_files(ROOMS_AND_WATER, "environment_results", _("Results of rooms and water"), TAKING),
    sdk.Kind(
        "organisms",
        _("Organisms found"),
        STAFF,
        [
            *TAKING,
            Column("organism", required=True),
            Column("colonies", Type.INTEGER),
            Column("objectionable", is_from_list=True, help=_("yes or no.")),
        ],
        _load_organisms,
    ),
]
