from collections import defaultdict
from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from apps.procedures.copies import COPY, standing_of, with_standing
from apps.procedures.matrix import Roll, audience_note, people_of, rolls, training_on_the_day
from apps.procedures.models import Procedure, ProcedureVersion, Training, TrainingRule
from qms import sdk

SECTION = sdk.Section("procedures", _("Procedures"), 45)
MATRIX_COLUMNS, MATRIX_ROWS = 8, 100
MOST_NAMED = 10


def _file_link(text: Any, version: int) -> sdk.Link:
    return sdk.Link(text, reverse("admin:procedure_file", args=[version]))


@admin.register(Procedure)
class ProcedureAdmin(sdk.AssignableAdmin):
    menu = sdk.Menu(SECTION, 10)
    about = _("Each procedure with the version in force. What you must still read is on your home page.")
    columns = ["code", "title", "in_force", "status", "owner", "due_on"]
    facts = ["in_force", "roles", "areas", "owner", "review_years", "reviewed_on", "due_on", "retired_on"]
    badges = ["status", "lateness"]
    filters = ["status", "areas", *sdk.assignment_filters(Procedure)]
    search_fields = ["code", "title"]
    ordering = ["code"]

    def rows(self, user: sdk.User) -> QuerySet[Any]:
        current = ProcedureVersion.objects.filter(ProcedureVersion.in_force(), procedure=OuterRef("pk"))
        return (
            super()
            .rows(user)
            .annotate(
                current=Subquery(current.values("version")),
                readable=Subquery(current.exclude(file=None).values("pk")),
            )
        )

    @admin.display(description=_("In force"))
    def in_force(self, procedure: Any) -> Any:
        if procedure.readable:
            return _file_link(f"v{procedure.current} (PDF)", procedure.readable)
        return None if procedure.current is None else f"v{procedure.current}"


@admin.register(ProcedureVersion)
class VersionAdmin(sdk.RecordAdmin):
    columns = ["name", "title", "standing", "effective_on"]
    facts = ["download", "procedure", "change", "effective_on", "authors", "source_system"]
    badges = ["standing"]
    filters = [
        "procedure",
        "status",
        ("in_force", sdk.ConditionFilter(_("In force"), lambda user: ProcedureVersion.in_force())),
    ]
    search_fields = ["procedure__code", "title", "change"]
    search_rank = None

    def rows(self, user: sdk.User) -> QuerySet[Any]:
        return with_standing(super().rows(user))

    def crumbs(self, record: Any) -> list[Any]:
        return [record.procedure]

    @admin.display(description=_("Version"))
    def name(self, version: ProcedureVersion) -> str:
        return str(version)

    @admin.display(description=_("Status"))
    def standing(self, version: ProcedureVersion) -> sdk.Badge:
        return standing_of(version)

    @admin.display(description=_("File"))
    def download(self, version: ProcedureVersion) -> sdk.Link | None:
        return (
            _file_link(_("Open %(version)s (PDF)") % {"version": version}, version.pk)
            if version.file_id
            else None
        )


@admin.register(Training)
class TrainingAdmin(sdk.RecordAdmin):
    columns = ["name", "trained_on", "status", "source_system"]
    facts = ["owner", "version", "trained_on", "source_system"]
    badges = ["status"]
    filters = [("person", "owner"), "version__procedure", "status", "trained_on"]
    search_fields = ["owner__full_name", "version__procedure__code"]
    search_rank = None

    @admin.display(description=_("Person and version"))
    def name(self, training: Training) -> str:
        return str(training)


@admin.register(TrainingRule)
class RuleAdmin(sdk.RecordAdmin):
    about = _("Only those who have signed for the procedure's version in force can take these steps.")
    columns = facts = ["name", "procedure", "is_active"]
    search_rank = None

    @admin.display(description=_("Step"))
    def name(self, rule: TrainingRule) -> str:
        return str(rule)


@sdk.page("procedures/file/<int:pk>/", "procedure_file", sdk.PEOPLE)
def procedure_file(request: sdk.Request, pk: int) -> HttpResponseBase:
    version = get_object_or_404(ProcedureVersion.visible_to(request.user).exclude(file=None), pk=pk)
    return sdk.file_or_progress(COPY, request.user, version)


@sdk.panel(Procedure, 10)
def versions(procedure: Procedure, user: sdk.User) -> sdk.Panel | None:
    shown = with_standing(ProcedureVersion.visible_to(user).filter(procedure=procedure))
    return sdk.table(
        _("Versions"),
        [_("Version"), _("Status"), _("Effective from"), _("What changes, and why")],
        (
            [each, standing_of(each), each.effective_on, each.change]
            for each in shown.select_related("procedure").order_by("-version")
        ),
        empty=_("No version is in force."),
        links=[sdk.Link(_("Training records"), Training.list_url(procedure=procedure.code))],
    )


@sdk.panel(Procedure, 20)
def cases(procedure: Procedure, user: sdk.User) -> sdk.Panel | None:
    named = sdk.Nonconformance.visible_to(user).filter(involvements__procedure=procedure).order_by("-pk")
    return sdk.records_table(_("Nonconformances that name it"), named, ["self", "title", "status"])


@sdk.panel(ProcedureVersion, 10)
def trainees(version: ProcedureVersion, user: sdk.User) -> sdk.Panel | None:
    found = rolls(ProcedureVersion.objects.filter(ProcedureVersion.to_know(), pk=version.pk))
    if not found:
        return None
    (roll,) = found
    people = people_of(found) if user.has_role(*sdk.QUALITY_STAFF) else [user]
    counts = {"trained": len(roll.audience) - len(roll.untrained), "all": len(roll.audience)}
    return sdk.table(
        _("Training"),
        [_("Person"), _("Trained")],
        (
            [str(each), standing]
            for each in sorted(people, key=lambda each: each.pk in roll.trained)
            if (standing := roll.standing(each.pk))
        ),
        empty=_("You need not know it.") if roll.audience else _("Nobody must know it."),
        help=_("Trained: %(trained)d of the %(all)d who must know it.") % counts,
    )


@sdk.panel(sdk.Nonconformance, 35)
def procedures_involved(case: sdk.Nonconformance, user: sdk.User) -> sdk.Panel | None:
    if not user.has_role(*sdk.QUALITY_STAFF):
        return None
    links = sdk.links(case, user, "unname-procedure")
    return sdk.table(_("Procedures involved"), *training_on_the_day(case), help=audience_note(), links=links)


@sdk.page(
    "procedures/matrix/",
    "training_matrix",
    sdk.QUALITY_STAFF,
    sdk.Menu(SECTION, 20, _("Training matrix"), roles=(sdk.Role.AUDITOR,)),
)
def training_matrix(request: sdk.Request) -> HttpResponse:
    words = request.GET.get("search", "").replace("\0", "").strip()[:100]
    matching = Q(procedure__code__icontains=words) | Q(title__icontains=words)
    found = rolls(ProcedureVersion.objects.filter(ProcedureVersion.to_know(), matching))
    people, page = people_of(found), Paginator(found, MATRIX_COLUMNS).get_page(request.GET.get("page"))
    links = [sdk.Link(_("Training records"), Training.list_url())]
    if request.user.has_role(*TrainingRule.readers):
        links.append(sdk.Link(_("Steps that need training"), TrainingRule.list_url()))
    concerned = set().union(*(ids for roll in page for ids in (roll.audience, roll.trained)))
    missed = _missed(found)
    listed = [each for each in people if each.is_active and each.pk in concerned]
    late = [each for each in people if each.pk in missed]
    rows = Paginator(max(listed, late, key=len), MATRIX_ROWS).get_page(request.GET.get("people"))
    shown = slice((rows.number - 1) * MATRIX_ROWS, rows.number * MATRIX_ROWS)
    overdue = sdk.table(
        _("Overdue"),
        [_("Person"), _("Procedures"), _("The first of them")],
        ([str(each), len(missed[each.pk]), missed[each.pk][:MOST_NAMED]] for each in late[shown]),
        empty="" if late else _("Nobody is overdue."),
        help=_("People overdue: %(count)d.") % {"count": len(late)} if rows.has_other_pages() else "",
    )
    matrix = sdk.table(
        _("Who knows what"),
        [_("Person"), *(roll.version for roll in page)],
        ([str(each), *(roll.standing(each.pk) for roll in page)] for each in listed[shown]),
        empty="" if listed else _("Nobody must know these, or no procedure is approved."),
        help=_(
            "The versions in force, and the approved ones that will follow them. A date is the day of training."
        ),
        links=links,
    )
    context = {"panels": list(filter(None, [overdue, matrix])), "page": page, "people": rows, "search": words}
    return sdk.render_page(request, "procedures/matrix.html", _("Training matrix"), **context)


def _missed(found: list[Roll]) -> dict[int, list[ProcedureVersion]]:
    missed = defaultdict(list)
    for roll in found:
        for person in roll.untrained if roll.is_due else ():
            missed[person].append(roll.version)
    return missed
