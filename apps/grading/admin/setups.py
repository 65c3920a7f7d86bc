"""A set-up's page, and the step from a selector's result to a classifier."""

from collections import Counter
from itertools import groupby
from typing import Any

from django.contrib import admin
from django.db.models import Count, Q
from django.utils.translation import gettext_lazy as _

from apps.grading.classes import labels_of
from apps.grading.inputs.catalogue import inputs_of
from apps.grading.models import Grade, GradingJob, GradingSetup
from apps.grading.services.setups import classifiers_for
from apps.grading.training import cards_in_period
from apps.products.models import Product
from frame.model_versions.models import ModelVersion
from frame.pages.page import Menu, Section
from frame.pages.panels import Panel, panel, records_table, table
from frame.pages.record_admin import RecordAdmin
from frame.records.display import Badge, Link
from frame.records.models import User
from frame.workflow.standing import links
from frame.workflow.steps import step_named


@admin.register(GradingSetup)
class SetupAdmin(RecordAdmin):
    menu = Menu(Section.MODELS, 20)
    about = _(
        "A set-up says which cards to learn from, and what makes one good or poor. Fit a model on it; "
        "once QA approves that, every complete card gets a prediction. That never changes a verdict."
    )
    columns = ["name", "product", "stage", "classes"]
    facts = [
        *("product", "stage", "classes", "predicted", "lower", "upper", "good_answer", "starts_on"),
        "ends_on",
    ]
    filters = ["product", "stage", "classes"]
    search_fields = ["name", "product__code", "product__name"]

    @admin.display(description=_("Result to predict"))
    def predicted(self, setup: GradingSetup) -> str:
        return f"{setup.outcome.name}, {setup.get_outcome_stage_display().lower()}" if setup.outcome else ""


@panel(GradingSetup, -10)
def grades_given(setup: GradingSetup, user: User) -> Panel | None:
    jobs = setup.jobs.exclude(status=GradingJob.Status.DONE)
    counts = setup.grades.filter(is_current=True).aggregate(
        waiting=Count("pk", filter=Q(awaits_qa=True)),
        **{standing: Count("pk", filter=Q(standing=standing)) for standing in Grade.Standing.values},
    )
    messages: list[tuple[str, Any]] = []
    if failed := jobs.exclude(error="").first():
        cause = _("Some cards have no prediction. %(error)s They are tried again every ten minutes.")
        messages.append(("error", cause % {"error": failed.error}))
    elif jobs.exclude(backlog_below=None).exists():
        messages.append(
            ("", _("Predictions are being made, the newest card first. Load this page again to see more."))
        )
    if not messages and not any(counts.values()):
        return None
    figures = [(_("Waiting for QA"), counts["waiting"], Grade.list_url(setup=setup.pk, awaits_qa="true"))] + [
        (label, counts[standing], Grade.list_url(setup=setup.pk, standing=standing, is_current="true"))
        for standing, label in Grade.Standing.choices
        if counts[standing]
    ]
    return Panel(_("Predictions"), "grading/figures_panel.html", {"messages": messages, "figures": figures})


@panel(GradingSetup, 10)
def cards_to_learn_from(setup: GradingSetup, user: User) -> Panel | None:
    labels = labels_of(setup)
    counts = Counter(labels.by_batch.get(card.batch, "") for card in cards_in_period(setup))
    tones = {labels.good: "good"} | dict.fromkeys(labels.poor, "bad")
    names = sorted({*counts, *tones} - {"", None}, key=lambda name: (name != labels.good, name))
    rows = [[Badge(name, tones.get(name, "plain")), counts[name or ""]] for name in names]
    return table(
        _("Cards to learn from"),
        [_("Class"), _("Cards in the period")],
        [*rows, *[[_("No class yet"), counts[""]]] * bool(counts[""])],
        empty=_("There is no card in the period."),
        help=_("A fit needs five cards in each of two classes, and does better with fifty."),
    )


@panel(GradingSetup, 30)
def inputs(setup: GradingSetup, user: User) -> Panel | None:
    offered = inputs_of(setup.product)
    used = groupby((offered[key] for key in setup.inputs if key in offered), key=lambda one: one.group)
    rows = [[group, "; ".join(one.name for one in some)] for group, some in used]
    if gone := [key for key in setup.inputs if key not in offered]:
        rows.append([_("No longer offered"), "; ".join(gone)])
    return table(_("Inputs"), [_("From"), _("Inputs")], rows)


@panel(ModelVersion, -17)
def selection(version: ModelVersion, user: User) -> Panel | None:
    if not links(version, user, "fit-classifier"):
        return None
    return Panel(
        _("Put the chosen inputs to use"),
        "grading/selection_panel.html",
        {"url": version.url("fit-classifier"), "classifiers": classifiers_for(version.subject)},
        help=_(
            "A study predicts nothing by itself. Each button makes a candidate. "
            "Once QA approves that, it scores the existing cards and each new one."
        ),
    )


@panel(Product, 70)
def setups_of_product(product: Product, user: User) -> Panel | None:
    if not user.has_role(*GradingSetup.readers):
        return None
    add = GradingSetup.list_url("add", product=product.code)
    return records_table(
        _("Predictions"),
        GradingSetup.objects.filter(product=product).order_by("pk"),
        ["self", "stage", "classes"],
        empty=_("No model makes predictions for this product."),
        links=[Link(_("Set up a prediction"), add)] if step_named(GradingSetup, "add").admits(user) else [],
    )
