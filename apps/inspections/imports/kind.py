"""Importing results: one row for each value, or one column for each characteristic."""

import gc
from collections.abc import Iterator

from django import forms
from django.utils.translation import gettext_lazy as _

from apps.files.kinds import Column, Job, Kind, Row, Type, register
from apps.files.overlap import OverlapOptions
from apps.inspections.imports.batches import FACTS, add_batches, add_lots
from apps.inspections.imports.results import ResultLoader
from apps.inspections.imports.spool import Spool
from apps.inspections.services.results import IMPORTERS, SENDERS
from apps.records.services.acting import require

COLUMNS = [
    Column("product", aliases=["product code", "material"], required=True, help=_("Its code.")),
    Column("batch", aliases=["batch number", "batch no", "lot", "lot number", "lot no"], required=True),
    Column(
        "characteristic",
        aliases=["test", "test name", "parameter", "analysis"],
        holds_any_words=True,
        help=_("Its code or alias, with one row for each value."),
    ),
    Column("value", Type.DECIMAL_TEXT, ["result"], help=_("Such as 99.5, <0.05, ND or a choice.")),
    Column(
        "measured_at", Type.TIME, ["measured", "date", "time", "test date", "date tested", "analysis date"]
    ),
    Column(
        "external_id",
        aliases=["result id"],
        help=_("Without it, a row is known by its test, value and time."),
    ),
    Column("stage", help=_("Needed only where a characteristic is tested at several.")),
    Column("sample", aliases=["sample id"]),
    Column("replicate", Type.INTEGER),
    Column("unit", aliases=["units"], help=_("Checked, never converted.")),
    Column("method", aliases=["test method"]),
    Column("analyst", holds_any_words=True),
    Column("retest_of", help=_("An earlier result's external_id.")),
    Column("corrects", help=_("An earlier result's external_id. It needs a reason.")),
    Column("reason"),
    Column(
        "manufactured_on",
        Type.DATE,
        ["manufactured", "date of manufacture", "manufacturing date", "mfg date"],
        help=_("Of the batch."),
    ),
    Column("expires_on", Type.DATE, ["expires", "expiry", "expiry date", "expiration date", "exp date"]),
    Column("quantity", aliases=["batch size"]),
    Column("disposition", help=_("For history: released or rejected.")),
    Column("decided_on", Type.DATE, ["released on"], help=_("For history: the day of the disposition.")),
    Column("lots", aliases=["lots consumed"], help=_("For history: PRODUCT:NUMBER, separated by |.")),
]
FURTHER = Column(
    "characteristic",
    Type.DECIMAL_TEXT,
    help=_(
        "A characteristic, such as “assay”, “Assay (%)” or “dissolution #2”. For history also “lot:MATERIAL”."
    ),
)


class Options(OverlapOptions):
    register_batches = forms.BooleanField(
        label=_("Register unknown batches"),
        required=False,
        help_text=_(
            "Otherwise an unknown batch is taken for a mistake. History always registers its batches."
        ),
    )


def load(job: Job, chunks: Iterator[list[Row]]) -> None:
    require(job.user, *(IMPORTERS if job.is_history else SENDERS))
    if ("value" in job.headers) != ("characteristic" in job.headers):
        missing = "characteristic" if "value" in job.headers else "value"
        return job.refuse(None, missing, _("One row for each value needs both a characteristic and a value."))
    spool = Spool(chunks)
    if job.is_history or job.options.get("register_batches") or job.headers.keys() & {*FACTS}:
        for batches in spool.chunks():
            add_batches(job, batches)
    if job.problems:
        return None
    spool.lock_batches()
    loader = ResultLoader(job)
    for batches in spool.chunks():
        add_lots(job, batches)
        loader.load(batches)
        gc.collect(1)  # A chunk's entries form cycles. Left to grow old, they would pile up.
    return spool.close()


register(
    Kind(
        "results",
        _("Results"),
        IMPORTERS,
        COLUMNS,
        load,
        Options,
        FURTHER,
        help=_(
            "One row for each value, or one row for each batch with a column for each characteristic. "
            "A live failure opens a nonconformance and holds its batch. History is judged, and opens nothing."
        ),
    )
)
