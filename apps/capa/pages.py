"""Pages besides the records' own: the short way to report, live fragments, and the work to reassign."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext_lazy as _

from apps.capa.forms import LikenessForm
from apps.capa.models import Nonconformance
from apps.capa.models.nonconformance import CASE_READERS
from apps.capa.panels.suggestion import suggestion_context
from apps.capa.search import similar_to
from apps.capa.services.assignments import to_reassign
from apps.records.display import Link
from apps.records.models import User
from apps.records.roles import WRITERS, Role
from apps.records.ui.pages import Menu, MenuItem, Request, Section, page, render_page
from apps.records.ui.panels import records_table, table
from frame.registry import register

register(MenuItem(Menu(Section.QUALITY, 0), _("Report one"), "admin:capa_nonconformance_add", WRITERS))


@page("capa/nonconformance/duplicates/", "capa_duplicates", WRITERS)
def duplicates(request: Request) -> HttpResponse:
    """Answer the report form while it is being written."""
    form = LikenessForm({"text": " ".join(request.POST.get(name, "") for name in ("title", "description"))})
    cases = Nonconformance.visible_to(request.user) & Nonconformance.still_open()
    found = similar_to(form.cleaned_data["text"], cases, 3) if form.is_valid() else []
    return render(
        request, "capa/duplicates.html", {"likely": [each.case for each in found if each.is_likely_duplicate]}
    )


@page("capa/nonconformance/<int:pk>/suggestion/", "capa_suggestion", CASE_READERS)
def suggestion(request: Request, pk: int) -> HttpResponse:
    """Answer the poll of a page whose suggestion is still being made."""
    case = get_object_or_404(Nonconformance.visible_to(request.user), pk=pk)
    return render(
        request, "capa/suggestion.html", {"panel": {"context": suggestion_context(case, request.user)}}
    )


@page("capa/reassign/", "capa_reassign", (Role.QA,))
def work_to_reassign(request: Request) -> HttpResponse:
    cases, actions = to_reassign()
    leavers = User.objects.filter(pk__in=cases.values("owner")) | User.objects.filter(
        pk__in=actions.values("owner")
    )
    panels = [
        table(
            _("People who have left"),
            [_("Account"), _("Next")],
            (
                [account, Link(_("Hand all of it to one person"), account.url("hand-over"))]
                for account in leavers
            ),
            empty=_("No deactivated account has open work."),
            links=[Link(_("All nonconformances"), Nonconformance.list_url())],
        ),
        records_table(
            _("Nonconformances"), cases.order_by("due_on"), ["self", "title", "status", "owner", "due_on"]
        ),
        records_table(_("Actions"), actions.order_by("due_on"), ["self", "type", "owner", "due_on"]),
    ]
    return render_page(request, "admin/base.html", _("Work to reassign"), panels=filter(None, panels))
