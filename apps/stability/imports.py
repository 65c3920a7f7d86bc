"""Importing studies, and their results."""

from collections.abc import Iterator

from django.utils.translation import gettext_lazy as _

from apps.stability.models import STAFF, Protocol, Study, spelt_plainly
from apps.stability.samples import STABILITY
from apps.stability.services import start_study
from qms import sdk
from qms.sdk import Column, Type

STARTED = sdk.Count("stability.studies_started", _("studies started"))
KNOWN = sdk.Count("stability.studies_known", _("studies that were there already"))
BATCH = Column("batch", aliases=["batch number", "batch no", "lot", "lot number"], required=True)


def _load_studies(job: sdk.Job, chunks: Iterator[list[sdk.Row]]) -> None:
    protocols = {each.number.upper(): each for each in Protocol.objects.select_related("product")}
    # Locking a protocol reads it again, which forgets its product.
    products = {each: each.product.code for each in protocols.values()}
    for line, values, _further in (row for rows in chunks for row in rows):
        if not (protocol := protocols.get(values["protocol"].upper())):
            job.refuse(line, "protocol", _("There is no such protocol."))
            continue
        with job.refusing(line, "batch"):
            (batch,) = sdk.find_batches([values["batch"]], products[protocol])
            studies = Study.standing().filter(protocol=protocol, batch=batch, started_on=values["started_on"])
            if any(spelt_plainly(study.pack) == spelt_plainly(values["pack"]) for study in studies):
                job.count(KNOWN)
                continue
            start_study(
                job.user,
                protocol,
                batch=batch,
                pack=values["pack"],
                started_on=values["started_on"],
                source_system=job.history_from,
            )
            job.count(STARTED)


IMPORTS = [
    sdk.Kind(
        "stability_studies",
        _("Stability studies"),
        STAFF,
        [
            Column("protocol", required=True, help=_("The number of an approved one.")),
            BATCH,
            Column("pack", aliases=["packaging"], required=True, is_from_list=True),
            Column("started_on", Type.DATE, ["start", "start date", "stored since"], required=True),
        ],
        _load_studies,
        help=_("One row for each batch and pack. Of history, the pulls that are past do not fall overdue."),
    ),
    sdk.result_files(
        STABILITY,
        "stability_results",
        _("Stability results"),
        [
            Column(
                "product",
                aliases=["product code", "material"],
                required=True,
                is_from_list=True,
                help=_("Its code."),
            ),
            BATCH,
            Column(
                "condition",
                aliases=["storage condition", "storage"],
                required=True,
                is_from_list=True,
                help=_("As in the protocol."),
            ),
            Column("months", Type.NUMBER, ["month", "time point", "timepoint"], required=True),
            Column(
                "pack",
                aliases=["packaging"],
                is_from_list=True,
                help=_("Needed only where a batch has several studies."),
            ),
            Column("study", help=_("Its number, where the pack does not tell.")),
            Column("pulled_at", Type.TIME, ["pulled", "pull date"]),
        ],
    ),
]
