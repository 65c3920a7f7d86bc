"""Grades: QA's queue, a grade's own page, and their place on a card and a batch."""

from typing import Any

from django.contrib import admin
from django.db import models
from django.utils.translation import gettext_lazy as _

from analytics.contract import Chart, Trace
from apps.capa.models import Nonconformance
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
from frame.records.roles import Role

ADVICE = _("A grade is a model's advice. It never changes a verdict, and does not block release.")
CHARTED = 10


def with_version(grades: models.QuerySet[Grade]) -> models.QuerySet[Grade]:
    return grades.select_related("version").defer(*(f"version__{name}" for name in BULKY))


def badge(grade: Grade) -> Badge:
    return Badge(grade.prediction, Grade.tones[grade.standing])


def main_reasons(grade: Grade) -> str:
    """Name the inputs that did most to put the score on its side of zero."""
    reasons = [each for each in grade.contributions if each.contribution * grade.score > 0]
    return "\n".join(f"{name}: {part:+.2f}" for name, _value, part in reasons[:3])


def follow_up(grade: Grade) -> Any:
    if grade.awaits_qa:
        return Badge(_("Waits for QA"), "warn")
    return grade.get_response_display() or (None if grade.is_current else Badge(_("Superseded")))


@admin.register(Grade)
class GradeAdmin(RecordAdmin):
    menu = Menu(LABORATORY, 50)
    about = _(
        "A grade is a model's early opinion of a card, and never changes a verdict. "
        "A poor one waits here until QA records what was done."
    )
    shortcuts = [(_("Waiting for QA"), "awaits_qa=true")]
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

    @admin.display(description=_("Grade"))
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
    if not (grade.awaits_qa and user.has_role(Role.QA)):
        return None
    batch = grade.card.batch
    report = Nonconformance.list_url("add", batches=batch.code)
    links = [Link(_("Put the batch on hold"), batch.url("hold")), Link(_("Report a nonconformance"), report)]
    return Panel(_("If it needs action"), "grading/figures_panel.html", help=ADVICE, links=links)


@panel(Grade, 10)
def contributions(grade: Grade, user: User) -> Panel:
    parts = grade.contributions
    largest = parts[:CHARTED]
    trace = Trace(
        name=str(_("Contribution")),
        style="bars",
        x=[part.input for part in largest],
        y=[part.contribution for part in largest],
    )
    ranges = grade.version.records.get(InspectionCard._meta.label_lower, [])
    notes = [
        _(
            "The further the score is from 0, the surer the grade. "
            "The bars show what each input added to it. Those with its own sign speak for this grade."
        )
    ]
    if any(first <= grade.card_id <= last for first, last in ranges):
        notes.append(_("The model learned from this very card, so this grade is no test of it."))
    return Panel(
        _("Why this grade"),
        "grading/contributions_panel.html",
        {
            "chart": Chart(
                title=str(_("Largest contributions")), x_label="", y_label=trace.name, traces=[trace]
            ),
            "columns": [_("Input"), _("Value"), _("Contribution")],
            "rows": [[name, value, f"{part:+.2f}"] for name, value, part in parts],
        },
        help=" ".join(map(str, notes)),
    )


def _grades_table(title: Any, grades: models.QuerySet[Grade], user: User, **more: Any) -> Panel | None:
    if not user.has_role(*Grade.readers):
        return None
    return table(
        title,
        [_("Set-up"), _("Grade"), _("Score"), _("Confidence"), _("Mostly from"), _("Model"), _("Follow-up")],
        (
            [
                Link(grade.setup.name, grade.get_absolute_url()),
                badge(grade),
                round(grade.score, 2),
                grade.confidence_text,
                main_reasons(grade),
                Link(
                    _("Version %(number)d") % {"number": grade.version.number},
                    grade.version.get_absolute_url(),
                ),
                follow_up(grade),
            ]
            for grade in with_version(grades)
            .select_related("setup")
            .order_by("-is_current", "-pk")[:MAX_ROWS]
        ),
        **more,
    )


def _remarks(cards: list[int]) -> dict[str, Any]:
    """A grade that could not be renewed must not pass for that of the latest results."""
    failed = GradingJob.objects.filter(cards__overlap=cards).exclude(status="done").exclude(error="").first()
    if failed is None:
        return {"help": ADVICE}
    return {
        "help": _("The latest results could not be graded. %(error)s") % vars(failed),
        "empty": _("None."),
    }


@panel(Grade, 20)
def other_grades(grade: Grade, user: User) -> Panel | None:
    return _grades_table(_("Other grades of this card"), grade.card.grades.exclude(pk=grade.pk), user)


@panel(InspectionCard, 5)
def grades_of_card(card: InspectionCard, user: User) -> Panel | None:
    return _grades_table(_("Grades"), card.grades.all(), user, **_remarks([card.pk]))


@panel(Batch, 11)
def grades_of_batch(batch: Batch, user: User) -> Panel | None:
    cards = list(batch.cards.values_list("pk", flat=True))
    current = Grade.objects.filter(card__in=cards, is_current=True)
    return _grades_table(_("Grades"), current, user, **_remarks(cards))


@admin.register(ReviewerGrade)
class ReviewerGradeAdmin(RecordAdmin):
    about = _(
        "A reviewer grades a card on its page. The latest grade of a card is the one that models learn."
    )
    columns = facts = ["card", "grade", "reason", "given_by", "given_at"]
    filters = [*batch_filters("card__batch"), "grade"]


@panel(InspectionCard, 6)
def reviewer_grades(card: InspectionCard, user: User) -> Panel | None:
    fields = ["grade", "reason", "given_by", "given_at"]
    return records_table(_("Reviewers' grades, latest first"), card.reviewer_grades.order_by("-pk"), fields)
