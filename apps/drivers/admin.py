from typing import Any

from django.contrib import admin
from django.db.models import Q
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from apps.capa.models import Nonconformance
from apps.drivers import plots, tables
from apps.drivers.forms import ExportForm
from apps.drivers.models import READERS, Study
from apps.drivers.table import MOST_BATCHES, MOST_EXPORTED_VALUES, gather, made_in
from apps.products.models import Characteristic, Product
from frame.pages.exports import export
from frame.pages.page import Menu, Request, Section, page, render_page
from frame.pages.panels import Panel, panel, records_table, table
from frame.pages.record_admin import RecordAdmin
from frame.records.display import Badge, Link, value_of
from frame.records.models import User
from frame.records.refusals import Refused
from frame.records.roles import QUALITY_STAFF
from frame.site.kept_rows import Kept
from frame.workflow import standing

LISTED = 5
OPEN_CASES_OFFERED = 3


@admin.register(Study)
class StudyAdmin(RecordAdmin):
    menu = Menu(Section.MODELS, 40)
    about = _("Ask “What drives this result?” on a characteristic's page, or on a nonconformance's.")
    columns = ["characteristic", "status", "summary", "requested_by", "requested_at"]
    facts = [
        *("characteristic", "stage", "other_products", "starts_on", "ends_on", "with_same_stage", "batch"),
        *("nonconformance", "requested_by", "requested_at", "file_hash"),
    ]
    badges = ["status"]
    filters = ["status", "characteristic__product"]
    search_fields = ["characteristic__name", "characteristic__product__code"]
    search_rank = None

    @admin.display(description=_("SHA-256 of the data and findings"))
    def file_hash(self, study: Study) -> str | None:
        return study.file_id


@panel(Study, -9)
def finding(study: Study, user: User) -> Panel | None:
    if not (outcome := study.outcome):
        return Panel(_("Finding"), "drivers/progress.html", {"study": study})
    address = reverse("admin:drivers_study_batches", args=[study.pk])
    links = [Link(_("Its data as CSV"), f"{address}?type=csv"), Link(_("As Excel"), f"{address}?type=xlsx")]
    # The case that it was asked from, or else those that hold its product's batches.
    own = (
        Q(pk=study.nonconformance_id)
        if study.nonconformance_id
        else Q(product=study.characteristic.product_id)
    )
    cases = (
        (Nonconformance.visible_to(user) & Nonconformance.still_open())
        .filter(own)
        .exclude(cited_studies__study=study)
    )
    for case in cases.order_by("-pk")[:OPEN_CASES_OFFERED]:
        if standing.links(case, user, "attach-study"):
            links.append(
                Link(_("Attach to %(case)s") % {"case": case}, f"{case.url('attach-study')}?study={study.pk}")
            )
    lines = [*study.summary.splitlines(), *outcome.notes]
    context = {"lines": lines, "facts": [(_("Finding"), "\n".join(lines))]}
    words = _(
        "A factor that goes with the result need not cause it. This explains past batches, and predicts none."
    )
    return Panel(_("Finding"), "drivers/finding.html", context, help=words, links=links)


def _table_panel(make: Any) -> Any:
    def draw(study: Study, user: User) -> Panel | None:
        made = make(study.outcome) if study.outcome else None
        return made and table(made.title, made.columns, made.rows, made.empty, help=made.help)

    return draw


for _order, _make in {
    -8: tables.comparison,
    -7: tables.ranking,
    -4: tables.change_points,
    -1: tables.left_out,
}.items():
    panel(Study, _order)(_table_panel(_make))


@panel(Study, -5)
def trend(study: Study, user: User) -> Panel | None:
    if not study.outcome:
        return None
    return Panel(_("Trend"), "drivers/trend.html", {"trends": list(plots.trends(study.outcome))})


@panel(Study, -3)
def factor_plots(study: Study, user: User) -> Panel | None:
    if not (study.outcome and any((context := plots.factor_plots(study.outcome)).values())):
        return None
    words = _("These show the results as they are, with their drift, so a pattern here may be only that.")
    return Panel(_("The result by factor"), "drivers/plots.html", context, help=words)


@panel(Study, 10)
def attached_to(study: Study, user: User) -> Panel | None:
    cases = Nonconformance.visible_to(user).filter(cited_studies__study=study)
    return records_table(_("Evidence in"), cases, ["self", "title", "status"])


@panel(Characteristic, 30)
def studies_of_result(test: Characteristic, user: User) -> Panel | None:
    if not user.has_role(*READERS):
        return None
    studies = test.driver_studies.order_by("-pk")[:LISTED]
    rows = (
        [_link(study), study.requested_at, study.summary or value_of(study, "status")] for study in studies
    )
    return table(_("What drives this result"), [_("Study"), _("Asked for"), _("Finding")], rows)


@panel(Nonconformance, 35)
def studies_of_case(case: Nonconformance, user: User) -> Panel | None:
    if not user.has_role(*READERS):
        return None
    attached = {
        each.study: Badge(_("Attached"), "good")
        for each in Kept(
            case.pk,
            lambda pk: Nonconformance(pk=pk).cited_studies.select_related("study__characteristic__product"),
        )
    }
    asked: Any = (
        Kept(
            case.pk,
            lambda pk: (
                Nonconformance(pk=pk)
                .driver_studies.select_related("characteristic__product")
                .order_by("-pk")[:LISTED]
            ),
        )
        if case.is_open
        else []
    )
    links = standing.links(case, user, "drivers", "attach-study", "detach-study")
    rows = [
        [
            _link(study),
            study.characteristic,
            attached.get(study, _("Not attached")),
            study.summary or value_of(study, "status"),
        ]
        for study in dict.fromkeys([*attached, *asked])
    ]
    empty = _("Compare a result with the lots and the process of past batches.") if links else ""
    return table(
        _("What drives the result"),
        [_("Study"), _("Result"), _("Evidence"), _("Finding")],
        rows,
        empty,
        links=links,
    )


@panel(Product, 60)
def batch_export(product: Product, user: User) -> Panel | None:
    if not user.has_role(*QUALITY_STAFF):
        return None
    link = Link(_("Export"), reverse("admin:drivers_product_batches", args=[product.pk]))
    words = _("Each batch's results, lots, the lots' results and process figures, for your own analysis.")
    return table(_("One row for each batch"), [], [], words, links=[link])


def _link(study: Study) -> Link:
    return Link(_("Study %(number)d") % {"number": study.pk}, study.get_absolute_url())


@page("drivers/study/<int:pk>/progress/", "drivers_study_progress", READERS)
def progress(request: Request, pk: int) -> HttpResponse:
    """Answer the poll of a study's page, and have that load again once the study has ended."""
    is_open = get_object_or_404(Study, pk=pk).is_open
    return HttpResponse(status=204, headers={} if is_open else {"HX-Refresh": "true"})


@page("drivers/study/<int:pk>/batches/", "drivers_study_batches", READERS)
def study_batches(request: Request, pk: int) -> HttpResponseBase:
    outcome = get_object_or_404(Study, pk=pk, status=Study.Status.DONE).outcome
    assert outcome
    return export(f"study-{pk}", request.GET.get("type", "csv"), *outcome.table.as_export())


@page("drivers/product/<int:pk>/batches/", "drivers_product_batches", QUALITY_STAFF)
def product_batches(request: Request, pk: int) -> HttpResponseBase:
    product, form = get_object_or_404(Product, pk=pk), ExportForm(request.GET or None)
    if form.is_valid():
        batches = made_in([product], form.cleaned_data["starts_on"], form.cleaned_data["ends_on"])
        try:
            if batches.count() > MOST_BATCHES:
                words = _("One file holds at most %(most)d batches. Choose a shorter period.")
                raise Refused(words % {"most": MOST_BATCHES})
            rows = gather(batches, most_values=MOST_EXPORTED_VALUES).as_export()
            return export(f"{product.code}-batches", form.cleaned_data["type"], *rows)
        except Refused as refusal:
            form.add_error("starts_on", refusal)
    return render_page(
        request, "drivers/export.html", _("One row for each batch"), crumbs=[product], form=form
    )
