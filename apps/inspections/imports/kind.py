"""Importing results: one row for each value, or one column for each characteristic."""

from django import forms
from django.utils.translation import gettext_lazy as _

from apps.inspections.imports.batches import FACTS, add_batches
from apps.inspections.imports.columns import type_of
from apps.inspections.imports.facts import BatchFacts
from apps.inspections.imports.lots import add_lots, names_lots
from apps.inspections.imports.proposing import propose_tests
from apps.inspections.imports.results import ResultLoader
from apps.inspections.imports.spool import Spool
from apps.inspections.services.results import IMPORTERS, SENDERS
from apps.products.models import Batch
from frame.imports.kinds import Chunks, Column, Job, Kind, Row, Type
from frame.imports.overlap import OverlapOptions
from frame.records.acting import require

COLUMNS = [
    Column(
        "product", aliases=["product code", "material"], is_from_list=True, required=True, help=_("Its code.")
    ),
    Column("batch", aliases=["batch number", "batch no", "lot", "lot number", "lot no"], required=True),
    Column(
        "characteristic",
        aliases=["test", "test name", "parameter", "analysis"],
        holds_any_words=True,
        is_from_list=True,
        help=_("Its code or alias, with one row for each value."),
    ),
    Column("value", Type.DECIMAL_TEXT, ["result"], help=_("Such as 99.5, <0.05, ND or a choice.")),
    Column(
        "sign",
        aliases=["qualifier", "result qualifier"],
        only_with=["value"],
        is_from_list=True,
        help=_("Such as <, where it has a column of its own."),
    ),
    Column(
        "measured_at",
        Type.TIME,
        ["measured", "date", "time", "test date", "date tested", "analysis date", "date time", "timestamp"],
    ),
    Column(
        "external_id",
        aliases=["result id"],
        help=_("Without it, a row is known by its test, value and time."),
    ),
    Column("stage", is_from_list=True, help=_("Needed only where a characteristic is tested at several.")),
    Column("sample", aliases=["sample id"], numbers_units=True),
    Column("replicate", Type.INTEGER, numbers_units=True),
    Column("unit", aliases=["units"], is_from_list=True, help=_("Checked, never converted.")),
    Column("method", aliases=["test method"]),
    Column("analyst", holds_any_words=True),
    Column(
        "equipment",
        aliases=["instrument", "instrument id", "equipment id"],
        is_from_list=True,
        help=_("Its code."),
    ),
    Column("retest_of", help=_("An earlier result's external_id.")),
    Column("corrects", help=_("An earlier result's external_id. It needs a reason.")),
    Column("reason"),
    Column(
        "manufactured_on",
        Type.DATE,
        ["manufactured", "date of manufacture", "manufacturing date", "mfg date"],
        month_means=Batch.month_means["manufactured_on"],
        help=_("Of the batch. A month alone is its first day."),
    ),
    Column(
        "expires_on",
        Type.DATE,
        ["expires", "expiry", "expiry date", "expiration date", "exp date"],
        month_means=Batch.month_means["expires_on"],
        help=_("A month alone is its last day."),
    ),
    Column("quantity", aliases=["batch size"]),
    Column("disposition", is_from_list=True, help=_("For history: released or rejected.")),
    Column("decided_on", Type.DATE, ["released on"], help=_("For history: the day of the disposition.")),
    Column("lots", aliases=["lots consumed"], help=_("For history: PRODUCT:NUMBER, separated by |.")),
]
FURTHER = Column(
    "characteristic",
    Type.DECIMAL_TEXT,
    help=_(
        "A characteristic, such as “assay”, “Assay (%)”, “dissolution #2” or “in_process:weight”; “summary:NAME” or "
        "“label:NAME”; or one of the site's own fields of a batch. "
        "For history also “lot:MATERIAL” and “lot:MATERIAL:TEST”."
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
    propose_tests = forms.BooleanField(
        label=_("Propose tests for unknown columns"),
        required=False,
        help_text=_(
            "Adds unknown products and materials, and puts each new test into a draft specification."
        ),
    )


def has_whole_shape(job: Job) -> bool:
    if ("value" in job.headers) != ("characteristic" in job.headers):
        missing = "characteristic" if "value" in job.headers else "value"
        job.refuse(None, missing, _("One row for each value needs both a characteristic and a value."))
        return False
    return True


def check(job: Job, rows: list[Row]) -> None:
    BatchFacts(job)
    if has_whole_shape(job) and not job.options["propose_tests"]:
        loader = ResultLoader(job)
        for line, values, further in rows:
            given = {name: value for name, value in values.items() if value is not None}
            list(loader.results_in(Row(line, given, further)))


def load(job: Job, chunks: Chunks) -> None:
    require(job.user, *(IMPORTERS if job.is_history else SENDERS))
    if not has_whole_shape(job):
        return
    spool = Spool(chunks.by_column)
    if job.options["propose_tests"]:
        propose_tests(job, spool.chunks())
    is_sound = not job.problems
    loader, facts = ResultLoader(job), BatchFacts(job)
    describes_batches = job.is_history or job.options["register_batches"] or job.headers.keys() & {*FACTS}
    for turn in spool.turns():
        # A row may name as its lot a batch that a later row describes. Only then is the spool read twice.
        for batches in spool.chunks([turn]) if describes_batches and names_lots(job) else ():
            is_sound &= add_batches(job, batches)
        for batches in spool.chunks([turn]):
            if describes_batches and not names_lots(job):
                is_sound &= add_batches(job, batches)
            if is_sound:
                add_lots(job, batches)
                loader.load(batches)
                facts.load(batches)
    if is_sound:
        loader.load_lots()
    spool.close()


RESULT_FILES = Kind(
    "results",
    _("Results"),
    IMPORTERS,
    COLUMNS,
    load,
    Options,
    FURTHER,
    further_type=type_of,
    check=check,
    help=_(
        "One row for each value, or one row for each batch with a column for each characteristic. "
        "A live failure opens a nonconformance and holds its batch. History is judged, and opens nothing."
    ),
)
