"""The OOS log, and an investigation's place on other records."""

from django.contrib import admin
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from apps.capa.models import Nonconformance
from apps.inspections import checklist
from apps.inspections.admin.cards import entry_link
from apps.inspections.admin.results import batch_filters, values_table
from apps.inspections.models import LabInvestigation
from apps.inspections.services.investigations import situation_of
from apps.inspections.services.results import SENDERS
from apps.products.filtering import by_test_code
from apps.products.models import Batch
from apps.products.names import LABORATORY
from frame.assignments.admin import AssignableAdmin, assignment_filters
from frame.pages.page import Menu
from frame.pages.panels import Panel, panel, records_table, table
from frame.records.filtering import ConditionFilter
from frame.records.models import User
from frame.site.kept_rows import Kept

SUMMARY = ["self", "characteristic", "reported", "status", "conclusion"]


@admin.register(LabInvestigation)
class LabInvestigationAdmin(AssignableAdmin):
    menu = Menu(LABORATORY, 40)
    about = _("Every result that was out of specification (OOS), those that were invalidated too.")
    shortcuts = [(_("In Phase I"), "status=phase_1"), (_("In Phase II"), "status=phase_2")]
    columns = [
        *["number", "opened_at", "card__batch", "test", "reported", "status", "owner", "due"],
        *["laboratory_cause", "nonconformance", "card__sample"],
    ]
    facts = [
        *[
            "card",
            "card__batch",
            "card__sample",
            "test",
            "reported",
            "limit__requirement",
            "limit__specification",
        ],
        *["nonconformance", "opened_at", "owner", "due", "findings", "laboratory_cause", "investigator"],
        *["retests_planned", "retest_plan", "conclusion", "concluded_on"],
    ]
    badges = ["status", "lateness"]
    related = ["characteristic", "limit"]
    filters = [
        *batch_filters("card__batch"),
        by_test_code(),
        *["card__stage", "status", "is_typing_mistake", "opened_at", "concluded_on"],
        (
            "to_check",
            ConditionFilter(_("Waits for laboratory checks"), lambda user: Q(status="phase_1", findings="")),
        ),
        *assignment_filters(LabInvestigation),
    ]
    search_fields = ["number", "card__batch__code", "findings", "laboratory_cause"]

    @admin.display(description=_("Test"))
    def test(self, investigation: LabInvestigation) -> str:
        return investigation.test_name


@panel(LabInvestigation, 5)
def addenda(investigation: LabInvestigation, user: User) -> Panel | None:
    columns = ["text", "laboratory_cause", "author", "added_at"]
    return records_table(
        _("Addenda"),
        Kept(investigation.pk, lambda pk: LabInvestigation(pk=pk).addenda.order_by("pk")),
        columns,
    )


@panel(LabInvestigation, 10)
def values(investigation: LabInvestigation, user: User) -> Panel | None:
    sheet, line, _failed = situation_of(investigation)
    sources = sheet.sources_of(line)
    can_enter = user.has_role(*SENDERS) and any(source.wanted()[0] for source in sources)
    return values_table(
        _("Every value of the test"),
        investigation.card,
        sources,
        help=_("Open a value to correct a typing mistake."),
        links=[entry_link(sheet.subject, sheet.stage, _("Enter results"))] if can_enter else [],
    )


@panel(Nonconformance, 5)
def of_nonconformance(case: Nonconformance, user: User) -> Panel | None:
    if case.origin != case.Origin.OUT_OF_SPECIFICATION or not user.has_role(*LabInvestigation.readers):
        return None
    return records_table(_("Laboratory investigation"), case.lab_investigations.order_by("pk"), SUMMARY)


@panel(Batch, 20)
def of_batch(batch: Batch, user: User) -> Panel | None:
    investigations = Kept(batch.pk, lambda pk: LabInvestigation.objects.filter(card__batch=pk).order_by("pk"))
    return records_table(_("Out-of-specification results"), investigations, [*SUMMARY, "nonconformance"])


@panel(LabInvestigation, 5)
def answers(investigation: LabInvestigation, user: User) -> Panel | None:
    return table(checklist.QUESTIONS.label, [_("Question"), _("Answer")], checklist.rows_of(investigation))
