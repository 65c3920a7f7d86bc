"""Grading the cards of one job. Nothing here writes to a card, a result or a batch."""

import math
from dataclasses import dataclass
from typing import Any, cast

from django.utils.translation import gettext_lazy as _

from analytics import contract
from apps.grading.inputs.catalogue import read_values
from apps.grading.inputs.columns import STREAM, Column
from apps.grading.models import Grade, GradingJob
from apps.grading.services.queueing import JOB_SIZE, queue
from apps.inspections.models import InspectionCard, ReportableResult
from apps.products.models import Batch, Consumption
from frame.model_versions.failures import PluginFailure
from frame.model_versions.models import ModelVersion
from frame.model_versions.models.versions import BULKY
from frame.model_versions.services.loading import load_model
from frame.notifications.outgoing import notify
from frame.phrases import Message, Phrase
from frame.records.acting import acting, system_user
from frame.records.background import only_one
from frame.records.tables import renew_statistics
from frame.workflow.steps import step_named

Standing = Grade.Standing
STREAM_JOB_SIZE = 25
"""Summing up a stream reads every observation of each batch."""
MAX_NOTICES = 10
"""For one job. Beyond it, one notice gives the count."""
POOR = Phrase("prediction.poor", _("%(card)s has a poor prediction: %(label)s."))
MANY_POOR = Phrase("prediction.many_poor", _("%(setup)s has poor predictions for %(count)d cards."))


@dataclass(frozen=True)
class Graded:
    version: ModelVersion | None
    cards: list[InspectionCard]
    grades: list[Grade]
    """Unsaved, and only for the cards whose inputs or model are new."""
    rest: dict[str, Any]


def run_job(job_id: int) -> None:
    if job := GradingJob.objects.filter(pk=job_id).first():
        renew_statistics(Batch, Consumption, InspectionCard, ReportableResult)
        # One at a time for each set-up, or a grade of older values could be stored after that of newer ones.
        with only_one(f"grading {job.setup_id}", wait=True):
            GradingJob.perform(job_id, _compute, _commit)


def _share(job: GradingJob, size: int) -> tuple[list[InspectionCard], dict[str, Any]]:
    """Return the newest of the job's cards, and the fields of a job for the rest, if any remain."""
    cards = job.setup.cards.select_related("batch__product").order_by("-pk")
    if job.backlog_below is None:
        ids = sorted(job.cards)
        return list(cards.filter(pk__in=ids[-size:])), {"cards": ids[:-size]} if len(ids) > size else {}
    found = list(cards.filter(is_complete=True, pk__lt=job.backlog_below)[:size])
    return found, {"backlog_below": found[-1].pk} if len(found) == size else {}


def _compute(job: GradingJob) -> Graded:
    version = ModelVersion.in_use(job.setup)
    columns = Column.all_of(version.settings) if version else []
    is_quick = version and not any(column.source == STREAM for column in columns)
    cards, rest = _share(job, JOB_SIZE if is_quick else STREAM_JOB_SIZE)
    if version is None:
        return Graded(None, cards, [], rest if job.backlog_below is None else {})
    complete = [card for card in cards if card.is_complete]
    values = read_values(columns, [cast(int, card.batch_id) for card in complete])
    current = job.setup.grades.filter(card__in=complete, is_current=True, version=version)
    graded = dict(current.values_list("card", "values"))
    rows = _rows(values)
    new = [index for index, card in enumerate(complete) if graded.get(card.pk) != rows[index]]
    answers = list(load_model(version).grade(values[new])) if new else []
    if len(answers) != len(new):
        raise PluginFailure(_("The plugin did not return one prediction for each card."))
    grades = [
        Grade(
            card=complete[index],
            setup=job.setup,
            version=version,
            values=rows[index],
            **_read(answer, version),
        )
        for index, answer in zip(new, answers, strict=True)
    ]
    return Graded(version, cards, grades, rest)


def _read(answer: contract.Grade, version: ModelVersion) -> dict[str, Any]:
    settings, label = version.settings, answer.label
    parts = [answer.contributions.get(name, 0.0) for name in settings["inputs"]]
    if not all(map(math.isfinite, [answer.score, answer.confidence, *parts])):
        raise PluginFailure(_("The plugin gave a score or a contribution that is not a number."))
    if label is None:
        standing = Standing.UNDECIDED
    elif label not in settings["classes"]:
        raise PluginFailure(
            _("The plugin gave the class “%(label)s”, which it never learned.") % {"label": label}
        )
    elif label == settings["good_class"]:
        standing = Standing.GOOD
    else:
        standing = Standing.POOR if label in settings["poor_classes"] else Standing.NEUTRAL
    figures = {"score": answer.score, "confidence": answer.confidence, "parts": parts}
    notes = [answer.notes.get(name, "") for name in settings["inputs"]] if answer.notes else []
    return {
        "label": label or "",
        "standing": standing,
        "statement": answer.statement,
        "notes": notes,
        **figures,
    }


def _commit(job: GradingJob, graded: Graded) -> None:
    setup, version = job.setup, graded.version
    setup.lock()  # As an approval does.
    if ModelVersion.in_use(setup) != version:
        return queue(setup.pk, cards=job.cards, backlog_below=job.backlog_below)
    if graded.rest:
        queue(setup.pk, **graded.rest)
    outdated = [grade.card for grade in graded.grades] + [
        card for card in graded.cards if not card.is_complete
    ]
    current = setup.grades.filter(is_current=True)
    if version is None:
        outdated = _changed_since_graded(current.filter(card__in=graded.cards))
    if not outdated:
        return None
    earlier = _with_versions(current.filter(card__in=outdated).select_for_update(no_key=True))
    before = {grade.card_id: grade for grade in earlier}
    for grade in graded.grades:
        grade.awaits_qa = _needs_qa(
            grade, before.get(grade.card_id), is_backlog=job.backlog_below is not None
        )
    with acting(system_user("grading")):
        current.filter(card__in=outdated).update(is_current=False, awaits_qa=False)
        Grade.objects.bulk_create(graded.grades)
    waited = {grade.card_id for grade in earlier if grade.awaits_qa}
    return _tell_qa(
        job, [grade for grade in graded.grades if grade.awaits_qa and grade.card_id not in waited]
    )


def _with_versions(grades: Any) -> list[Grade]:
    """Fetch each version once, and not with every row."""
    found = list(grades)
    versions = ModelVersion.objects.defer(*BULKY).in_bulk({grade.version_id for grade in found})
    for grade in found:
        grade.version = versions[grade.version_id]
    return found


def _changed_since_graded(grades: Any) -> list[InspectionCard]:
    """With no model in use a grade stays, but only while the values that it rests on do."""
    found, changed = _with_versions(grades.select_related("card")), []
    for version in {grade.version for grade in found}:
        own = [grade for grade in found if grade.version == version]
        rows = _rows(
            read_values(Column.all_of(version.settings), [cast(int, grade.card.batch_id) for grade in own])
        )
        changed += [
            grade.card
            for grade, row in zip(own, rows, strict=True)
            if row != grade.values or not grade.card.is_complete
        ]
    return changed


def _rows(values: Any) -> list[list[float | None]]:
    return [[None if math.isnan(value) else value for value in row] for row in values.tolist()]


def _needs_qa(grade: Grade, earlier: Grade | None, *, is_backlog: bool) -> bool:
    batch = grade.card.batch
    if grade.standing != Standing.POOR or batch.is_history:
        return False
    if earlier and earlier.awaits_qa:
        return True
    if earlier and earlier.version != grade.version and earlier.label == grade.label:
        then = earlier.inputs
        if all(then.get(name, value) == value for name, value in grade.inputs.items()):
            return False  # A new model that agrees with the old one about the same values is no news.
    return not (is_backlog and batch.is_locked)


def _tell_qa(job: GradingJob, poor: list[Grade]) -> None:
    news: list[tuple[Any, Message]]
    if len(poor) > MAX_NOTICES:
        news = [(job.setup, MANY_POOR % {"setup": job.setup, "count": len(poor)})]
    else:
        news = [(grade, POOR % {"card": grade.card, "label": grade.label}) for grade in poor]
    if news:
        notify(step_named(Grade, "respond").people(), news)
