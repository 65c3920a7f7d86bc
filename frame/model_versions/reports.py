"""A version's report and parameters, as panels."""

from typing import Any

from django.utils.translation import gettext as _

from analytics.contract import Figure, Parameters, Report, Table
from analytics.wording import significant
from frame.model_versions.installed import installed
from frame.model_versions.models import ModelVersion
from frame.model_versions.models.versions import BULKY
from frame.model_versions.parameters import title_of
from frame.model_versions.services.candidates import keep_for_its_reader
from frame.model_versions.services.loading import problem_with
from frame.model_versions.subjects import type_of
from frame.pages.panels import Panel
from frame.records.display import Link, plain
from frame.records.models import User
from frame.workflow.steps import step_named

MAX_LISTED = 30
LEADING_TABLE = "checklist"
"""The key of a table that is the model itself, and so stands at the top of the page."""


def summary_panel(version: ModelVersion, user: User) -> Panel:
    report = Report.model_validate(version.report)
    is_live = version.status in (ModelVersion.Status.CANDIDATE, ModelVersion.Status.APPROVED)
    context = {"report": report, "problem": is_live and problem_with(version), "version": version}
    links = []
    if version.is_automatic and version.can_be_approved and step_named(ModelVersion, "approve").admits(user):
        keep_for_its_reader(version)
    if version.status == ModelVersion.Status.DISCARDED:
        candidates = ModelVersion.of(version.subject).filter(status=ModelVersion.Status.CANDIDATE)
        if latest := candidates.defer(*BULKY).last():
            links.append(Link(_("Open the latest candidate"), latest.get_absolute_url()))
    return Panel(_("Summary"), "plugins/summary_panel.html", context, links=links)


def figures_panel(version: ModelVersion, user: User) -> Panel | None:
    """Show the figures, and beside a candidate's those of the version in use."""
    figures = Report.model_validate(version.report).figures
    current = ModelVersion.in_use(version.subject) if version.can_be_approved else None
    if version.kind == ModelVersion.Kind.MONITOR:  # It is tried on its own good period too.
        title = _("Figures")
        meaning = compared = _("Some are targets, and some come from the data that it learned from.")
    else:
        title = _("Held-out figures")
        meaning = _("How it did on data that was kept out of its fit. Brackets give the likely range.")
        compared = _(
            "Each version was tested on data held out from its own fit, so the two tests can differ."
        )
    if current is None:
        context = {"figures": [(each, _amount(each), _interval(each)) for each in figures]}
        return Panel(title, "plugins/figures_panel.html", context, meaning) if figures else None
    earlier = Report.model_validate(current.report).figures
    # One without a key, as in every version of 0.1.0, takes that of the figure with its name.
    keys = {figure.name: figure.key for figure in (*earlier, *figures) if figure.key}
    ours, theirs = (
        {each.key or keys.get(each.name, each.name): each for each in some} for some in (figures, earlier)
    )
    in_use = _("In use: version %(number)d") % {"number": current.number}
    either = ours | theirs | ours
    pairs = [(figure.name, ours.get(key), theirs.get(key)) for key, figure in either.items()]
    return Panel(
        title,
        "plugins/comparison_panel.html",
        {
            "columns": [_("Figure"), _("This candidate"), in_use, _("Difference")],
            "rows": [[name, _full(new), _full(old), _change(new, old)] for name, new, old in pairs],
            "explained": [figure for figure in either.values() if figure.help],
        },
        help=compared,
        links=[Link(in_use, current.get_absolute_url())],
    )


def charts_panel(version: ModelVersion, user: User) -> Panel | None:
    charts = Report.model_validate(version.report).charts
    return Panel(_("Charts"), "plugins/charts_panel.html", {"charts": charts}) if charts else None


def _table_panel(table: Table) -> Panel:
    return Panel(
        table.title, "records/table_panel.html", {"columns": table.columns, "rows": table.rows}, table.help
    )


def leading_table_panel(version: ModelVersion, user: User) -> Panel | None:
    tables = Report.model_validate(version.report).tables
    return next((_table_panel(each) for each in tables if each.key == LEADING_TABLE), None)


def tables_panel(version: ModelVersion, user: User) -> Panel | None:
    found = Report.model_validate(version.report).tables
    tables = [_table_panel(each) for each in found if each.rows and each.key != LEADING_TABLE]
    return Panel(_("Tables"), "plugins/tables_panel.html", {"tables": tables}) if tables else None


def parameters_panel(version: ModelVersion, user: User) -> Panel | None:
    entry = installed().get(version.plugin)
    model = entry.plugin.parameters_model if entry and entry.plugin else Parameters
    shown = {name: value for name, value in version.settings.items() if not name.startswith("_")}
    values = {**version.parameters, **shown, **type_of(version.subject).settings_in_words(version.settings)}
    order = [*(name for name in model.model_fields if name in values), *values]
    facts = [
        (title_of(model, name), _shortened(values[name]))
        for name in dict.fromkeys(order)
        if values[name] not in (None, [], {})
    ]
    return (
        Panel(_("Parameters and settings"), "records/facts_panel.html", {"facts": facts}) if facts else None
    )


def _shortened(value: Any) -> Any:
    if isinstance(value, list) and len(value) > MAX_LISTED:
        value = [*value[:MAX_LISTED], _("and %(count)d more") % {"count": len(value) - MAX_LISTED}]
    return plain(value) if isinstance(value, list) else value  # As text, a long one gets the page's width.


def _number(value: float, unit: str, sign: str = "") -> str:
    if unit == "%":
        value = round(value, 1) if abs(value) >= 1 else significant(value, 2)
    return f"{value:{sign},.0f}" if abs(value) >= 1000 else f"{value:{sign}.4g}"


def _amount(figure: Figure) -> str:
    return "—" if figure.value is None else f"{_number(figure.value, figure.unit)} {figure.unit}".strip()


def _interval(figure: Figure) -> str:
    if figure.interval is None:
        return ""
    low, high = (_number(bound, figure.unit) for bound in figure.interval)
    return _("(%(low)s to %(high)s)") % {"low": low, "high": high}


def _full(figure: Figure | None) -> str:
    """Give the amount above its interval, neither broken across lines."""
    return (
        f"{_amount(figure)}\n{_interval(figure)}".strip().replace(" ", "\N{NO-BREAK SPACE}") if figure else ""
    )


def _change(new: Figure | None, old: Figure | None) -> str:
    if not (new and old) or new.value is None or old.value is None or new.unit != old.unit:
        return ""
    if new.value == old.value:
        return _("No change")
    return _number(significant(new.value - old.value, 3), new.unit, "+")
