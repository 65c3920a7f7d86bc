from collections.abc import Iterator
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from apps.procedures import copies, forms, services, workflows
from apps.procedures.imports import KINDS
from apps.procedures.matrix import audience_note, training_on_the_day
from apps.procedures.models import AUTHORS, UNFINISHED, Involvement, Procedure, ProcedureVersion, TrainingRule
from qms import sdk
from qms.sdk import Queue, Step, blocks

ISSUED = Q(status=ProcedureVersion.Status.ISSUED)
OPEN_CASE = ["reported", "assessed", "investigating", "actions"]


def _training_required() -> Iterator[tuple[str, sdk.Condition]]:
    for rule in TrainingRule.objects.filter(is_active=True).select_related("procedure"):
        yield rule.step, _trained_on(rule.procedure, sdk.Step.find(rule.step))


def _trained_on(procedure: Procedure, step: Any) -> sdk.Condition:
    def is_trained(user: sdk.User) -> Q:
        if not (user.is_staff and step.admits(user)):  # A lab system, or someone who only looks at the page.
            return Q(pk__isnull=False)
        in_force = procedure.versions.filter(ProcedureVersion.in_force())
        return Q(Exists(in_force.filter(workflows.is_trained(user, source_system=""))))

    text = format_lazy(_("First read and sign the version of {code} that is in force."), code=procedure.code)
    return sdk.Must(text, is_trained, _("You"))


def _in_the_report(case: sdk.Nonconformance) -> Iterator[blocks.Block]:
    headings, rows = training_on_the_day(case)
    if rows:
        yield blocks.heading(_("Procedures involved"), 2)
        yield blocks.table(dict(zip(headings, (3, 2, 4, 3), strict=True)), rows)
        yield blocks.remark(audience_note())


def _involved(period: Any) -> QuerySet[Involvement]:
    is_covered = period.holds("nonconformance__reported_at") & Q(nonconformance__product=period.product)
    return Involvement.objects.filter(is_covered).exclude(nonconformance__status="cancelled")


def _in_the_review(period: Any) -> Iterator[blocks.Block]:
    yield blocks.heading(_("Procedures involved in its nonconformances"))
    fields = {"procedure": 5, "nonconformance": 2, "nonconformance__title": 5}
    yield blocks.listing(_involved(period), "procedure", fields)


sdk.register(
    workflows.PROCEDURE,
    copies.COPY,
    sdk.Assignments(
        Procedure,
        "review",
        to_reassign=Queue("procedures_to_reassign", _("Procedures to reassign"), order=80),
        overdue=Queue("overdue_procedures", _("Procedures overdue for review")),
    ),
    sdk.Shows(Procedure, lambda pk: [ProcedureVersion.objects.filter(procedure=pk)]),
    workflows.VERSION,
    workflows.TRAINING,
    workflows.RULE,
    sdk.AddedNeeds(_training_required),
    sdk.Versioned(
        model=ProcedureVersion,
        step_name="issue",
        values=lambda day, reason: {"effective_on": day, "on": day, "reason": reason},
        coming=Q(status__in=UNFINISHED),
        is_first=Q(~Exists(ProcedureVersion.objects.filter(ISSUED, procedure=OuterRef("procedure")))),
        in_use=ProcedureVersion.in_force,
    ),
    sdk.Steps(
        sdk.Nonconformance,
        Step(
            "name-procedure",
            _("Name a procedure involved"),
            services.name_procedure,
            forms.NameForm,
            who=AUTHORS,
            source=OPEN_CASE,
            only_adds=True,
        ),
        Step(
            "unname-procedure",
            _("Take a procedure off"),
            services.unname_procedure,
            forms.UnnameForm,
            who=AUTHORS,
            source=OPEN_CASE,
            only_if=[
                sdk.Must(
                    _("It names none."), Q(Exists(Involvement.objects.filter(nonconformance=OuterRef("pk"))))
                )
            ],
            in_panel=True,
        ),
    ),
    sdk.Shows(
        sdk.Nonconformance,
        lambda pk: [
            training_on_the_day(each.nonconformance)[1]
            for each in Involvement.objects.filter(nonconformance=pk)[:1]
        ],
    ),
    sdk.ReportSection(80, _in_the_report),
    sdk.ReviewSection(
        86,
        _in_the_review,
        figures=lambda period: [
            sdk.Figure(
                "procedures_involved", _("Procedures named in nonconformances"), _involved(period), grows=True
            )
        ],
    ),
    sdk.ListFilter(
        ProcedureVersion,
        "training_overdue",
        sdk.ConditionFilter(_("Training overdue"), lambda user: ProcedureVersion.training_overdue()),
    ),
    sdk.Number(
        "overdue_training",
        _("Procedures with overdue training"),
        _("Versions in force on which at least one person who must know them has not been trained."),
        sdk.select(ProcedureVersion, training_overdue=True),
    ),
    *KINDS,
)
