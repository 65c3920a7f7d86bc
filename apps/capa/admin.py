from typing import Any

import django_filters
from django.contrib import admin
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _
from django_filters import CharFilter

from apps.capa import pages, panels  # noqa: F401 - they register themselves
from apps.capa.forms.site import LIMIT_FIELDS, MATRIX_FIELDS
from apps.capa.models import (
    Action,
    Advisor,
    AffectedBatch,
    EffectivenessCheck,
    Hypothesis,
    ListEntry,
    Nonconformance,
    RelatedCase,
    RiskMatrix,
    SentenceEncoder,
    TimeLimits,
)
from apps.capa.models.action import VERDICTS
from apps.capa.models.matrix import FACTORS
from apps.capa.models.nonconformance import STAGES
from apps.capa.names import QUALITY
from apps.capa.search import matching
from apps.capa.services.training import teachable
from apps.products.filtering import by_batch
from frame.assignments.admin import AssignableAdmin, assignment_filters
from frame.pages.page import Menu, Section, guarded
from frame.pages.panels import Panel, panel
from frame.pages.record_admin import RecordAdmin
from frame.records.display import Badge, Link, as_stored
from frame.records.filtering import ConditionFilter
from frame.records.models import User
from frame.site.filtering import AreaFilter

List = ListEntry.List
MOST_COUNTED = 1000


def _entry_filter(name: str, pick_list: ListEntry.List, path: str = "") -> tuple[str, django_filters.Filter]:
    entries = ListEntry.objects.filter(pick_list=pick_list)
    return name, django_filters.ModelChoiceFilter(
        path or name, queryset=entries, to_field_name="label", label=pick_list.label
    )


def _number_filter(name: str, path: str, label: Any) -> tuple[str, django_filters.Filter]:
    def narrow(rows: Any, name: str, text: str) -> Any:
        return rows.filter(**{f"{path}__number": as_stored(text)})

    return name, django_filters.CharFilter(method=narrow, label=label)


@admin.register(Nonconformance)
class NonconformanceAdmin(AssignableAdmin):
    menu = Menu(QUALITY, 10)
    search_rank, has_own_index = 10, True
    columns = ["number", "title", "status", "risk", "category", "owner", "reported_at", "due"]
    shortcuts = [
        (_("Open"), "open=true"),
        (_("To assess"), "status=reported"),
        (_("Mine"), "involves_me=true&open=true"),
        (_("Overdue"), "overdue=true"),
    ]
    facts = [
        *("description", "opened_by", "follows", "reported_by", "reported_at", "occurred_at", "noticed_at"),
        *("product", "area", "equipment"),
        *("type", "suspected_object", "reported_cause", "department", "immediate_action", "owner"),
        *("due_on", "source_system", "external_id", "imported_details"),
    ]
    badges = ["status", "risk", "lateness", "recurrence", "history"]
    filters = [
        "status",
        ("open", ConditionFilter(_("Open"), lambda user: Q(status__in=STAGES))),
        *("risk", "origin", "product"),
        ("area", AreaFilter()),
        ("equipment", CharFilter("equipment", "iexact", label=_("Equipment"))),
        by_batch("affected__batch", distinct=True),
        _entry_filter("category", List.CATEGORY),
        _entry_filter("root_cause", List.ROOT_CAUSE, "root_causes"),
        _entry_filter("department", List.DEPARTMENT),
        *assignment_filters(Nonconformance),
        *("reported_by", "reported_at", "ended_on"),
        ("cancelled", ConditionFilter(_("Cancelled"), lambda user: Q(status="cancelled"))),
        ("reported_by_me", ConditionFilter(_("Reported by me"), lambda user: Q(reported_by=user))),
        (
            "involves_me",
            ConditionFilter(_("Mine, or reported by me"), lambda user: Q(owner=user) | Q(reported_by=user)),
        ),
        ("has_risk", ConditionFilter(_("Risk assessed"), lambda user: ~Q(risk=""))),
        (
            "to_investigate",
            ConditionFilter(_("Investigation not concluded"), lambda user: Q(status__in=STAGES[:-1])),
        ),
        ("recurrence", ConditionFilter(_("Recurrence"), lambda user: Q(is_recurrence=True))),
        ("history", ConditionFilter(_("From another system"), lambda user: ~Q(source_system=""))),
        "external_id",
    ]
    search_fields = ["terms"]
    exported = [
        *("area", "category", "risk", "root_causes", "batches", "actions", "actions_in_full"),
        *("ended_on", "closure"),
    ]
    followed = {"batches": "affected__batch", "actions_in_full": "actions"}
    ordering = ["-reported_at", "-id"]

    def rows(self, user: User) -> models.QuerySet[Any]:
        marks = RelatedCase.objects.filter(nonconformance=OuterRef("pk"), kind=RelatedCase.Kind.RECURRENCE)
        return super().rows(user).annotate(is_recurrence=Exists(marks))

    def search(self, rows: models.QuerySet[Any], words: str) -> models.QuerySet[Any]:
        """Find the words in a case's own text, or all of them in the name of one of its root causes."""
        found, in_label = matching(rows, words), [Q(label__icontains=word) for word in words.split()]
        if not (causes := list(ListEntry.objects.filter(*in_label, pick_list="root_cause"))):
            return found
        caused = Nonconformance.root_causes.through.objects.filter(listentry__in=causes).values(
            "nonconformance"
        )
        return rows.filter(pk__in=found.order_by().values("pk").union(caused, all=True))

    @admin.display(description=_("Actions in full"))
    def actions_in_full(self, case: Nonconformance) -> str:
        """An export is read away from the system, where an action's number says nothing."""
        return "\n".join(
            f"{each.number} ({each.get_status_display()} {each.done_on or ''}".strip()
            + f"): {each.description}"
            for each in case.actions.all()
        )

    @admin.display(description=_("Origin"))
    def opened_by(self, case: Nonconformance) -> str:
        return case.get_origin_display()  # Not as a badge: `reported` is a status too.

    @admin.display(description=_("Recurrence"))
    def recurrence(self, case: Any) -> Badge | None:
        return Badge(_("Recurrence"), "bad") if case.is_recurrence else None

    @admin.display(description=_("History"))
    def history(self, case: Nonconformance) -> Badge | None:
        return (
            Badge(_("History from %(system)s") % {"system": case.source_system}) if case.is_history else None
        )

    def named(self, words: str) -> Q:
        return Q(number__in=[words, words.upper()]) | Q(external_id=words)


@admin.register(AffectedBatch)
class AffectedBatchAdmin(RecordAdmin):
    about = _("A batch that is linked to a nonconformance is held until QA signs a decision on it.")
    columns = ["batch", "nonconformance", "nonconformance__title", "decision", "decided_by", "decided_on"]
    facts = [
        *("batch", "batch__status", "nonconformance", "nonconformance__title", "nonconformance__description"),
        *("nonconformance__risk", "nonconformance__assessment", "nonconformance__evidence"),
        *("nonconformance__other_batches", "decided_by", "decided_on", "reason"),
    ]
    badges = ["decision"]
    filters = [
        "decision",
        ("waiting", ConditionFilter(_("Awaits QA"), lambda user: Q(pk__in=AffectedBatch.waiting()))),
        "batch__product",
        by_batch("batch"),
        _number_filter("nonconformance", "nonconformance", _("Nonconformance")),
    ]


@admin.register(Hypothesis)
class HypothesisAdmin(RecordAdmin):
    columns = ["statement", "family", "outcome", "nonconformance"]
    facts = ["nonconformance", "nonconformance__title", "family", "evidence"]
    badges = ["outcome"]
    filters = ["family", "outcome", _number_filter("nonconformance", "nonconformance", _("Nonconformance"))]


@admin.register(Action)
class ActionAdmin(AssignableAdmin):
    menu = Menu(QUALITY, 20)
    about = _("An action is planned on the page of its nonconformance.")
    search_rank = 40
    columns = ["number", "type", "kind", "status", "owner", "due", "nonconformances"]
    shortcuts = [
        (_("Open"), "status=open"),
        (_("Mine"), "mine=true&status=open"),
        (_("Overdue"), "overdue=true"),
    ]
    facts = [
        *("type", "kind", "description", "nonconformances", "owner", "due_on"),
        *("done_by", "done_on", "evidence", "source_system"),
    ]
    badges = ["status", "lateness"]
    filters = [
        *("status", "kind"),
        _entry_filter("type", List.ACTION_TYPE),
        *assignment_filters(Action),
        _number_filter("nonconformance", "nonconformances", _("Nonconformance")),
    ]
    search_fields = ["number", "description"]


@admin.register(EffectivenessCheck)
class EffectivenessCheckAdmin(RecordAdmin):
    menu = Menu(QUALITY, 30, roles=())
    about = _(
        "The period starts when the action is done. At its end the evidence is gathered, and QA is told."
    )
    columns = ["action", "action__type", "status", "ends_on", "criterion"]
    shortcuts = [
        (_("Awaiting a verdict"), "status=due"),
        (_("Running"), "status=running"),
        (_("Ineffective"), "status=ineffective"),
    ]
    facts = [
        *("action", "action__type", "action__description", "action__done_on", "criterion", "days", "ends_on"),
        *("characteristic", "stream", "decided_on", "reason", "follow_up"),
    ]
    badges = ["status"]
    filters = [
        "status",
        "ends_on",
        "decided_on",
        _number_filter("action", "action", _("Action")),
        ("judged", ConditionFilter(_("Has a verdict"), lambda user: Q(status__in=VERDICTS))),
    ]
    search_fields = ["criterion", "reason"]

    @admin.display(description=_("Follow-up"))
    def follow_up(self, check: EffectivenessCheck) -> list[Nonconformance]:
        return list(check.action.follow_ups.all())


@admin.register(ListEntry)
class ListEntryAdmin(RecordAdmin):
    menu = Menu(Section.SET_UP, 60)
    about = _("What the forms of nonconformances and actions offer. QA and administrators can change it.")
    columns = ["label", "pick_list", "is_offered"]
    facts = [*columns, "code", "is_human_error"]
    filters = ["pick_list", "is_offered"]
    search_fields = ["label"]
    ordering = ["pick_list", "label"]


@panel(ListEntry)
def uses(entry: ListEntry, user: User) -> Panel | None:
    if entry.pick_list == List.ACTION_TYPE:
        url = Action.list_url(type=entry.label)
    elif entry.pick_list in (List.CATEGORY, List.ROOT_CAUSE, List.DEPARTMENT):
        url = Nonconformance.list_url(**{entry.pick_list: entry.label})
    else:
        return None
    link = Link(_("The records that have this entry"), url)
    return Panel(_("Where it is used"), "records/table_panel.html", links=[link])


class SingleRecordAdmin(RecordAdmin):
    """A table of one row needs no list."""

    columns = ["id"]

    def crumbs(self, record: Any) -> list[Any]:
        return []

    def get_urls(self) -> list[URLPattern]:
        listing, *others = super().get_urls()
        view = guarded(lambda request: redirect(self.model.current()), self.model.readers)
        return [path(str(listing.pattern), view, name=listing.name), *others]


@admin.register(TimeLimits)
class TimeLimitsAdmin(SingleRecordAdmin):
    menu = Menu(Section.SET_UP, 61)
    facts = LIMIT_FIELDS


@admin.register(RiskMatrix)
class RiskMatrixAdmin(SingleRecordAdmin):
    menu = Menu(Section.SET_UP, 62)
    facts = MATRIX_FIELDS

    def value(self, record: Any, name: str) -> Any:
        if name in FACTORS:
            return "\n".join(words for _score, words in record.levels(name))
        return super().value(record, name)


@admin.register(Advisor)
class AdvisorAdmin(SingleRecordAdmin):
    menu = Menu(Section.MODELS, 10)
    facts = ["purpose", "closed_cases", "encoder"]

    @admin.display(description=_("What it does"))
    def purpose(self, advisor: Advisor) -> Any:
        return _(
            "It suggests a category, a risk, root causes and actions from the most similar closed cases. Each closure "
            "and each verdict on an action updates a candidate, which acts only once QA has approved it."
        )

    @admin.display(description=_("Sentence encoder"))
    def encoder(self, advisor: Advisor) -> Any:
        if encoder := SentenceEncoder.in_use():
            return _("%(name)s, SHA-256 %(hash)s") % {"name": encoder.name, "hash": encoder.file_id}
        return _(
            "None, so it matches spelling only. An administrator adds one with the command “qms encoder”."
        )

    @admin.display(description=_("Closed cases to learn from"))
    def closed_cases(self, advisor: Advisor) -> str:
        count = teachable()[: MOST_COUNTED + 1].count()
        return f"{MOST_COUNTED:,}+" if count > MOST_COUNTED else str(count)
