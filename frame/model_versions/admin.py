from collections import Counter
from typing import Any
from urllib.parse import urlsplit

from django.contrib import admin
from django.db import models
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext_lazy as _

from frame.model_versions import reports
from frame.model_versions.installed import Installed, installed
from frame.model_versions.models import FitRun, ModelVersion
from frame.model_versions.models.versions import BULKY
from frame.model_versions.panels import status_of
from frame.model_versions.services.loading import problem_with
from frame.pages.page import Menu, Request, Section, page, render_page
from frame.pages.panels import Panel, panel, table
from frame.pages.record_admin import RecordAdmin
from frame.records.display import Badge, Link
from frame.records.filtering import RecordFilter
from frame.records.models import User
from frame.records.roles import QUALITY_STAFF, Role

PLUGIN_READERS = (*QUALITY_STAFF, Role.ADMINISTRATOR)
BY_SUBJECT = "subject", RecordFilter(lambda rows, table, pk: rows.filter(record_table=table, record_id=pk))


class FitRequestAdmin(RecordAdmin):
    search_fields = ["subject_name", "plugin"]

    @admin.display(description=_("For"))
    def subject_link(self, row: FitRun | ModelVersion) -> Link:
        return Link(row.subject_title, row.record_url)


@admin.register(ModelVersion)
class ModelVersionAdmin(FitRequestAdmin):
    menu = Menu(Section.MODELS, 60)
    about = _(
        "Each fit makes a candidate. Only a version that QA has approved acts on records, and it never changes. "
        "To fit one, open the advisor, a prediction set-up or a monitor."
    )
    columns = ["name", "status", "kind", "plugin_title", "fitted_at", "requested_by"]
    facts = [
        *("subject_link", "plugin_title", "plugin_version", "learned_from", "seed", "requested_by"),
        *("fitted_at", "approved_at", "retired_at", "state_hash"),
    ]
    shortcuts = [(_("Candidates"), "status=candidate"), (_("In use"), "status=approved")]
    badges = ["status"]
    filters = ["status", "kind", "plugin", "is_automatic", "fitted_at", BY_SUBJECT]

    @admin.display(description=_("Version"))
    def name(self, version: ModelVersion) -> str:
        return str(version)

    def value(self, record: Any, name: str) -> Any:
        return status_of(record) if name == "status" else super().value(record, name)

    def rows(self, user: User) -> models.QuerySet[Any]:
        return super().rows(user).defer(*BULKY)


for order, maker in [
    (-20, reports.summary_panel),
    (-18, reports.leading_table_panel),
    (-10, reports.figures_panel),
    (60, reports.charts_panel),
    (70, reports.tables_panel),
    (80, reports.parameters_panel),
]:
    panel(ModelVersion, order)(maker)


@admin.register(FitRun)
class FitRunAdmin(FitRequestAdmin):
    about = _("Fits run one after another in the background, and never delay a verdict or an alarm.")
    columns = ["subject_name", "status", "method", "requested_at", "requested_by", "version", "error"]
    facts = ["subject_link", "method", "requested_at", "requested_by", "attempts", "version"]
    badges = ["status"]
    filters = ["status", "plugin", "is_automatic", BY_SUBJECT]

    @admin.display(description=_("Method"))
    def method(self, run: FitRun) -> str:
        entry = installed().get(run.plugin)
        return entry.plugin.title if entry and entry.plugin else run.plugin

    def rows(self, user: User) -> models.QuerySet[Any]:
        return super().rows(user).select_related("version").defer(*(f"version__{name}" for name in BULKY))


@panel(FitRun, order=-10)
def progress_panel(run: FitRun, user: User) -> Panel:
    return Panel(_("Progress"), "plugins/progress_panel.html", {"run": run})


@page("plugins/fitrun/<int:pk>/progress/", "plugins_fitrun_progress", FitRun.readers)
def progress(request: Request, pk: int) -> HttpResponse:
    """Answer the progress bar's poll. Once the fit has ended, a page without a form is loaded again."""
    run = get_object_or_404(FitRun, pk=pk)
    response = render(request, "plugins/progress.html", {"run": run})
    asking_page = urlsplit(request.headers.get("HX-Current-URL", "")).path
    if not run.is_open and asking_page in (run.get_absolute_url(), run.record_url):
        response["HX-Refresh"] = "true"
    return response


@page("plugins/installed/", "plugins_installed", PLUGIN_READERS, Menu(Section.MODELS, 90, _("Plugins")))
def installed_plugins(request: Request) -> HttpResponse:
    in_use = list(ModelVersion.objects.filter(status=ModelVersion.Status.APPROVED).defer(*BULKY))
    uses = Counter(version.plugin for version in in_use)
    rows = [_row(entry, uses[key]) for key, entry in installed().items()]
    panels = [
        table(
            _("Approved models that cannot run"),
            [_("Model"), _("Why")],
            ([version, problem] for version in in_use if (problem := problem_with(version))),
        ),
        table(
            _("Plugins that do not load"),
            [_("Key"), _("Package"), _("Error")],
            ([key, entry.package, entry.error] for key, entry in installed().items() if entry.error),
        ),
        table(
            _("Installed plugins"),
            [_("Plugin"), _("Kind"), _("Version"), _("What it does"), _("Key"), _("Package"), _("In use")],
            sorted(filter(None, rows), key=lambda row: str(row[1])),
            help=_(
                "To add one, install its Python package and restart. It acts only once QA approves a model."
            ),
        ),
    ]
    return render_page(request, "admin/base.html", _("Plugins"), panels=filter(None, panels))


def _row(entry: Installed, uses: int) -> list[Any] | None:
    if (plugin := entry.plugin) is None:
        return None
    kind = Badge(ModelVersion.Kind(plugin.kind).label)
    return [plugin.title, kind, plugin.version, plugin.description, entry.key, entry.package, uses]
