"""Grades: QA's queue, a grade's own page, and their place on a card and a batch."""

from collections.abc import Iterable
from typing import Any

from django.contrib import admin
from django.db import models
from django.utils.translation import gettext_lazy as _

from apps.capa.models import Nonconformance
from apps.grading.explanations import Reason, main_reasons, reasons_for
from apps.grading.models import Grade, GradingJob, ReviewerGrade
from apps.inspections.admin.results import batch_filters
from apps.inspections.models import InspectionCard
from apps.products.models import Batch
from apps.products.names import LABORATORY
from frame.model_versions.models.versions import BULKY
from frame.pages.page import Menu
from frame.pages.panels import MAX_ROWS, Panel, panel, records_table, table
from frame.pages.record_admin import RecordAdmin
from frame.records.display import Badge, Link
from frame.records.models import User
from frame.site.kept_rows import Kept
from frame.workflow.steps import step_named

ADVICE = _("A prediction is a model's advice. It never changes a verdict, and does not block release.")


def with_version(grades: models.QuerySet[Grade]) -> models.QuerySet[Grade]:
    return grades.select_related("version").defer(*(f"version__{name}" for name in BULKY))


def badge(grade: Grade) -> Badge:
    return Badge(grade.prediction, Grade.tones[grade.standing])


def follow_up(grade: Grade) -> Any:
    if grade.awaits_qa:
        return Badge(_("Waits for QA"), "warn")
    return grade.get_response_display() or (None if grade.is_current else Badge(_("Superseded")))


@admin.register(Grade)
class GradeAdmin(RecordAdmin):
    menu = Menu(LABORATORY, 50, roles=())
    about = _(
        "A prediction is a model's early opinion of a card, and never changes a verdict. "
        "A poor one waits here until QA records what was done."
    )
    shortcuts = [(_("Waiting for QA"), "awaits_qa=true")]
    search_rank = None
    columns = ["card", "setup__name", "given", "sureness", "state", "graded_at"]
    facts = [
        *("card", "card__batch", "card__verdict", "setup", "version", "rounded_score", "sureness"),
        *("graded_at", "response", "response_note", "nonconformance", "responded_by", "responded_at"),
    ]
    badges = ["given", "state"]
    filters = [
        "awaits_qa",
        "standing",
        "is_current",
        "setup",
        *batch_filters("card__batch"),
        "response",
        "graded_at",
    ]
    search_fields = ["card__batch__code"]

    def rows(self, user: User) -> models.QuerySet[Any]:
        return with_version(super().rows(user))

    def label(self, name: str) -> str:
        return str(_("Set-up")) if name == "setup__name" else super().label(name)

    @admin.display(description=_("Prediction"))
    def given(self, grade: Grade) -> Badge:
        return badge(grade)

    @admin.display(description=_("Score"))
    def rounded_score(self, grade: Grade) -> float:
        return round(grade.score, 2)

    @admin.display(description=_("Confidence"))
    def sureness(self, grade: Grade) -> str:
        return grade.confidence_text

    @admin.display(description=_("Follow-up"))
    def state(self, grade: Grade) -> Any:
        state = follow_up(grade)
        return Badge(state) if isinstance(state, str) else state


@panel(Grade, -10)
def ways_forward(grade: Grade, user: User) -> Panel | None:
    if not (grade.awaits_qa and step_named(Grade, "respond").admits(user)):
        return None
    batch = grade.card.batch
    report = Nonconformance.list_url("add", batches=batch.code)
    links = [Link(_("Put the batch on hold"), batch.url("hold")), Link(_("Report a nonconformance"), report)]
    return Panel(_("If it needs action"), "grading/figures_panel.html", help=ADVICE, links=links)


@panel(Grade, -5)
def explanation(grade: Grade, user: User) -> Panel:
    reasons, classes = reasons_for(grade), list(grade.version.settings.get("_usual", ()))
    notes = [
        grade.statement,
        _("“Usual” is the range of eight in ten of the cards that the model learned from.")
        if classes
        else "",
    ]
    if unused := len(grade.parts) - len(reasons):
        notes.append(_("Inputs that had no value, or hardly any part in it: %(count)d.") % {"count": unused})
    if grade.supported_confidence < grade.confidence:
        notes.append(_("Its confidence is held to how often the model was right on held-out cards."))
    ranges = grade.version.records.get(InspectionCard._meta.label_lower, [])
    if any(first <= grade.card_id <= last for first, last in ranges):
        notes.append(_("The model learned from this very card, so this prediction is no test of it."))
    usual = [_("Usual for “%(label)s”") % {"label": label} for label in classes]
    return Panel(
        _("Why this prediction"),
        "records/table_panel.html",
        {
            "columns": [_("Input"), _("This card"), *usual, _("Its part")],
            "rows": [[each.input, each.value, *each.usual.values(), _part(grade, each)] for each in reasons],
            "empty": _("The card has none of the values that the model uses."),
        },
        help=" ".join(map(str, filter(None, notes))),
    )


def _part(grade: Grade, reason: Reason) -> Any:
    words = _("%(share).0f %% for it") if reason.share > 0 else _("%(share).0f %% against it")
    if not grade.label:
        words = _("%(share).0f %% one way") if reason.share > 0 else _("%(share).0f %% the other way")
    return reason.note or words % {"share": 100 * abs(reason.share)}


def _current_first(grades: models.QuerySet[Grade]) -> models.QuerySet[Grade]:
    return with_version(grades).select_related("setup").order_by("-is_current", "-pk")[:MAX_ROWS]


def _grades_table(title: Any, grades: Iterable[Grade], user: User, **more: Any) -> Panel | None:
    if not user.has_role(*Grade.readers):
        return None
    return table(
        title,
        [_("Set-up"), _("Prediction"), _("Confidence"), _("Mostly from"), _("Model"), _("Follow-up")],
        (
            [
                Link(grade.setup.name, grade.get_absolute_url()),
                badge(grade),
                grade.confidence_text,
                main_reasons(grade),
                Link(
                    _("Version %(number)d") % {"number": grade.version.number},
                    grade.version.get_absolute_url(),
                ),
                follow_up(grade),
            ]
            for grade in grades
        ),
        **more,
    )


def _remarks(cards: list[int]) -> dict[str, Any]:
    """A grade that could not be renewed must not pass for that of the latest results."""
    failed = GradingJob.objects.filter(cards__overlap=cards).exclude(status="done").exclude(error="").first()
    if failed is None:
        return {"help": ADVICE}
    return {
        "help": _("No prediction could be made from the latest results. %(error)s") % vars(failed),
        "empty": _("None."),
    }


@panel(Grade, 20)
def other_grades(grade: Grade, user: User) -> Panel | None:
    return _grades_table(
        _("Other predictions for this card"), _current_first(grade.card.grades.exclude(pk=grade.pk)), user
    )


@panel(InspectionCard, 5)
def grades_of_card(card: InspectionCard, user: User) -> Panel | None:
    return _grades_table(_("Predictions"), _current_first(card.grades.all()), user, **_remarks([card.pk]))


@panel(Batch, 11)
def grades_of_batch(batch: Batch, user: User) -> Panel | None:
    cards = list(batch.cards.values_list("pk", flat=True))
    current = Kept(batch.pk, lambda pk: _current_first(Grade.objects.filter(card__batch=pk, is_current=True)))
    return _grades_table(_("Predictions"), current, user, **_remarks(cards))


@admin.register(ReviewerGrade)
class ReviewerGradeAdmin(RecordAdmin):
    about = _(
        "A reviewer rates a card on its page. The latest rating of a card is the one that models learn."
    )
    columns = facts = ["card", "grade", "reason", "given_by", "given_at"]
    filters = [*batch_filters("card__batch"), "grade"]


@panel(InspectionCard, 6)
def reviewer_grades(card: InspectionCard, user: User) -> Panel | None:
    fields = ["grade", "reason", "given_by", "given_at"]
    return records_table(_("Reviewers' ratings, latest first"), card.reviewer_grades.order_by("-pk"), fields)
