"""The card-design page, and the cards scored with a design."""

from typing import Any

from django.contrib import admin
from django.db import models
from django.utils.translation import gettext_lazy as _

from apps.grading.models import ChecklistDesign, ChecklistScore
from apps.inspections.admin.results import batch_filters
from apps.products.models import Batch
from frame.pages.page import Menu, Section
from frame.pages.panels import Panel, panel, table
from frame.pages.record_admin import RecordAdmin
from frame.records.display import Badge, Link
from frame.records.models import User
from frame.site.kept_rows import Kept

LATEST = 20


@admin.register(ChecklistDesign)
class DesignAdmin(RecordAdmin):
    menu = Menu(Section.MODELS, 22)
    about = _(
        "A checklist card has levels of yes/no checks. From their number, difficulty and correlation alone, "
        "a design gives each check its points, out of 100, and the card its pass mark."
    )
    columns = ["name", "checks", "difficulties", "mark"]
    facts = ["good_quality", "bad_quality", "correlations"]
    search_fields = ["name"]

    @admin.display(description=_("Pass mark"))
    def mark(self, design: ChecklistDesign) -> str:
        return f"{design.pass_mark:.1f}"


@panel(ChecklistDesign, -10)
def weights(design: ChecklistDesign, user: User) -> Panel:
    figures = [
        (_("Pass mark, of 100"), f"{design.pass_mark:.1f}"),
        (_("A good product scores"), f"{design.good_score:.1f}"),
        (_("A bad product scores"), f"{design.bad_score:.1f}"),
        (_("Chance of each mistake"), f"{100 * design.error_probability:.2g} %"),
        (_("Good from bad, in standard deviations"), f"{design.distance:.2f}"),
    ]
    levels = enumerate(zip(design.checks, design.difficulties, design.weights, strict=True), 1)
    return Panel(
        _("Weights and pass mark"),
        "grading/figures_panel.html",
        {
            "messages": [("warning", warning) for warning in design.warnings],
            "figures": [(*figure, "") for figure in figures],
            "columns": [
                _("Level"),
                _("Checks"),
                _("Difficulty"),
                _("Points for one check"),
                _("For the level"),
            ],
            "rows": [
                [level, checks, difficulty, f"{weight:.2f}", f"{checks * weight:.1f}"]
                for level, (checks, difficulty, weight) in levels
            ],
        },
        help=_(
            "A card passes with a score above the pass mark. The figures are theory, and rest on no data."
        ),
    )


def outcome(score: ChecklistScore) -> Badge:
    if score.status != ChecklistScore.Status.CURRENT:
        return Badge(
            score.get_status_display(), "warn" if score.status == ChecklistScore.Status.OUTDATED else "plain"
        )
    return (
        Badge(_("Above the pass mark"), "good") if score.passes else Badge(_("Misses the pass mark"), "bad")
    )


@admin.register(ChecklistScore)
class ScoreAdmin(RecordAdmin):
    about = _("To score a card, open its design.")
    columns = ["scored_at", "design", "batch", "item", "points", "result", "scored_by"]
    facts = [
        *("design", "batch", "card", "item", "passed", "design__checks", "points", "scored_by", "scored_at"),
        *("replaces", "replaced_by"),
    ]
    badges = ["result"]
    filters = ["design", *batch_filters("batch"), "passes", "status"]

    @admin.display(description=_("Replaced by"))
    def replaced_by(self, score: ChecklistScore) -> ChecklistScore | None:
        return ChecklistScore.objects.filter(replaces=score).first()

    @admin.display(description=_("Score"))
    def points(self, score: ChecklistScore) -> Any:
        return _("%(score).1f, against a pass mark of %(mark).1f") % {
            "score": score.score,
            "mark": score.design.pass_mark,
        }

    @admin.display(description=_("Outcome"))
    def result(self, score: ChecklistScore) -> Badge:
        return outcome(score)


def _newest(pk: int, link: str) -> models.QuerySet[ChecklistScore]:
    scores = ChecklistScore.objects.filter(**{link: pk})
    return scores.select_related("design", "batch__product").order_by("-pk")[:LATEST]


def _latest(link: str, pk: int, user: User, **more: Any) -> Panel | None:
    latest = Kept(pk, _newest, (link,))
    rows = ([score, outcome(score), score.batch, score.item, score.scored_at] for score in latest)
    columns = [_("Score"), _("Outcome"), _("Batch"), _("What was checked"), _("Scored")]
    return (
        table(_("Scored checklists"), columns, rows, **more)
        if user.has_role(*ChecklistScore.readers)
        else None
    )


@panel(ChecklistDesign, 10)
def scores_of_design(design: ChecklistDesign, user: User) -> Panel | None:
    everything = ChecklistScore.list_url(design=design.pk)
    return _latest("design", design.pk, user, links=[Link(_("All of them"), everything)])


@panel(Batch, 13)
def scores_of_batch(batch: Batch, user: User) -> Panel | None:
    return _latest("batch", batch.pk, user)
