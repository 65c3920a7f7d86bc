"""Deciding which cards to grade, and when."""

from collections import defaultdict
from functools import cache
from typing import Any

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q
from django.db.models.functions import Now

from apps.grading.models import GradingJob, GradingSetup
from apps.inspections.models import InspectionCard
from apps.products.models import Batch, Consumption
from frame.model_versions.models import ModelVersion
from frame.records.acting import service
from frame.records.background import enqueue
from frame.records.models import User
from frame.site.kept_rows import Among

JOB_SIZE = 500
ABOVE_EVERY_ID = 2**63 - 1
Status = GradingJob.Status


def queue(setup_id: int, **which: Any) -> None:
    enqueue("apps.grading.tasks.grade", GradingJob.objects.create(setup_id=setup_id, **which).pk)


def has_version(**conditions: Any) -> Exists:
    versions = ModelVersion.objects.filter(record_table=GradingSetup._meta.db_table, record_id=OuterRef("pk"))
    return Exists(versions.filter(**conditions))


@cache
def _setups_with_a_version() -> Any:
    """Built once, as every result runs it."""
    return GradingSetup.objects.filter(has_version()).values_list("pk", "product", "stage")


def follow_results(user: User, changed: list[InspectionCard]) -> None:
    """Queue the cards of these cards' batches, and of the batches that consumed them.

    A mere candidate counts too: its approval may commit before this change does, and then not see it.
    """
    setups = list(_setups_with_a_version().all())
    if not setups:
        return
    batches = list({card.batch_id for card in changed})
    users = Consumption.objects.filter(Among(F("lot"), batches)).values_list("batch", flat=True)
    affected = InspectionCard.objects.filter(
        Q(is_complete=True) | Q(Among(F("pk"), [card.pk for card in changed])),
        Among(F("batch"), [*batches, *users]),
        batch__product__in={product for _setup, product, _stage in setups},
    )
    cards = defaultdict(list)
    for pk, product, stage in affected.values_list("pk", "batch__product", "stage"):
        cards[product, stage].append(pk)
    for setup, product, stage in setups:
        ids = cards[product, stage]
        for start in range(0, len(ids), JOB_SIZE):
            queue(setup, cards=ids[start : start + JOB_SIZE])


def follow_batch(user: User, batch: Batch) -> None:
    follow_results(user, list(batch.cards.all()))


def start_grading(user: User, version: ModelVersion) -> None:
    queue(version.record_id, backlog_below=ABOVE_EVERY_ID)


@service()
def grade_again(user: User, setup: GradingSetup) -> GradingSetup:
    """Go over every complete card. Only one whose inputs have changed gets a new grade."""
    retry(setup.jobs.all())
    if not setup.jobs.filter(backlog_below=ABOVE_EVERY_ID, status=Status.PENDING).exists():
        queue(setup.pk, backlog_below=ABOVE_EVERY_ID)
    return setup


def retry(jobs: Any) -> None:
    """Leave failed jobs for the next sweep. Their plugin may have been repaired, or their model replaced."""
    jobs.filter(status=Status.FAILED).update(status=Status.PENDING, attempts=0, due_at=Now())


@transaction.atomic
def recheck_open_batches() -> None:
    """Queue the latest batches that await release, whose streams may have run on since they were graded."""
    GradingJob.objects.filter(status=Status.DONE).delete()
    idle = GradingSetup.objects.filter(has_version(status=ModelVersion.Status.APPROVED), jobs=None)
    for setup in idle:
        cards = setup.cards.filter(
            is_complete=True, batch__status=Batch.Status.IN_PROGRESS, batch__source_system=""
        )
        if ids := list(cards.order_by("-pk").values_list("pk", flat=True)[:JOB_SIZE]):
            queue(setup.pk, cards=ids)
