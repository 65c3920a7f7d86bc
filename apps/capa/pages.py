"""Pages besides the records' own: the short way to report, and live fragments."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext_lazy as _

from apps.capa.forms.cases import ScoresForm
from apps.capa.forms.reports import LikenessForm
from apps.capa.models import Nonconformance, RiskMatrix
from apps.capa.models.nonconformance import CASE_READERS
from apps.capa.names import QUALITY
from apps.capa.panels.suggestion import suggestion_context
from apps.capa.search import similar_to
from apps.capa.services.encoders import report_text
from frame.pages.page import Menu, MenuItem, Request, page
from frame.records.roles import PEOPLE, WRITERS
from frame.registry import register

register(MenuItem(Menu(QUALITY, 0), _("Report one"), "admin:capa_nonconformance_add", WRITERS))


@page("capa/nonconformance/duplicates/", "capa_duplicates", WRITERS)
def duplicates(request: Request) -> HttpResponse:
    """Answer the report form while it is being written."""
    form = LikenessForm(
        {"text": report_text(*(request.POST.get(name, "") for name in ("title", "description")))}
    )
    cases = Nonconformance.visible_to(request.user) & Nonconformance.still_open()
    found = similar_to(form.cleaned_data["text"], cases, 3) if form.is_valid() else []
    return render(
        request, "capa/duplicates.html", {"likely": [each for each in found if each.is_likely_duplicate]}
    )


@page("capa/nonconformance/<int:pk>/suggestion/", "capa_suggestion", CASE_READERS)
def suggestion(request: Request, pk: int) -> HttpResponse:
    """Answer the poll of a page whose suggestion is still being made."""
    case = get_object_or_404(Nonconformance.visible_to(request.user), pk=pk)
    return render(
        request, "capa/suggestion.html", {"panel": {"context": suggestion_context(case, request.user)}}
    )


@page("capa/nonconformance/proposed-risk/", "capa_proposed_risk", PEOPLE)
def proposed_risk(request: Request) -> HttpResponse:
    """Answer the assessment's form while it is being scored."""
    form, found = ScoresForm(request.POST, user=request.user), {}
    if form.is_valid() and all(form.cleaned_data.values()):
        scoring = RiskMatrix.current().scoring(form.cleaned_data)
        found = {"score": scoring["score"], "risk": Nonconformance.Risk(scoring["proposed"]).label}
    return render(request, "capa/proposed_risk.html", found)
