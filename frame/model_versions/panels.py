"""What a subject's page shows of its models."""

from django.utils.translation import gettext as _

from frame.model_versions.models import FitRun, ModelVersion
from frame.model_versions.models.versions import BULKY
from frame.model_versions.services.loading import problem_with
from frame.pages.panels import Panel
from frame.records.display import Badge, Link, value_of
from frame.records.models import Record, User

SHOWN = 10


def status_of(version: ModelVersion) -> Badge:
    """A selector's result is stored as a candidate, but waits for nobody's approval."""
    is_study = version.status == ModelVersion.Status.CANDIDATE and not version.can_be_approved
    return Badge(_("Study")) if is_study else value_of(version, "status")


def versions_panel(subject: Record, user: User) -> Panel | None:
    if not user.has_role(*ModelVersion.readers):
        return None
    current = ModelVersion.in_use(subject)
    kept = ModelVersion.of(subject).exclude(status=ModelVersion.Status.DISCARDED)
    versions = list(kept.defer(*BULKY).reverse()[:SHOWN])
    if current and current not in versions:
        versions.append(current)
    runs = list(FitRun.of(subject).reverse()[:SHOWN])
    columns = ["plugin_title", "learned_from", "fitted_at"]
    context = {
        "problem": current and problem_with(current),
        "is_without_model": versions and not current,
        "runs": [run for run in runs if run.is_open or (run == runs[0] and run.error)],
        "columns": [_("Version"), _("Status"), _("Method"), _("Learned from"), _("Fitted")],
        "rows": [
            [
                Link(_("Version %(number)d") % {"number": version.number}, version.get_absolute_url()),
                status_of(version),
                *(value_of(version, name) for name in columns),
            ]
            for version in versions
        ],
        "empty": _("None yet. Fit a model, read its report, and have QA approve it."),
    }
    everything = ModelVersion.list_url(subject=f"{subject._meta.db_table}:{subject.pk}")
    links = [Link(_("All versions"), everything)] if runs else []
    return Panel(_("Model versions"), "plugins/versions_panel.html", context, links=links)
