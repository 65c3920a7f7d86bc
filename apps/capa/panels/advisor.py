"""How often people accepted what the advisor suggested."""

from django.utils.translation import gettext as _

from analytics.contract import Chart, Trace
from apps.capa.acceptance import acceptance_by_month
from apps.capa.models import Advisor
from apps.capa.models.advice import Target
from frame.pages.panels import Panel, panel
from frame.records.models import User


@panel(Advisor, 30)
def acceptance(advisor: Advisor, user: User) -> Panel:
    tallies = acceptance_by_month()
    months = sorted({tally["month"] for tally in tallies})
    shares = {(tally["month"], tally["target"]): tally["accepted_percent"] for tally in tallies}
    chart = Chart(
        title=_("Accepted as suggested"),
        x_label=_("Month"),
        y_label="%",
        traces=[
            Trace(name=str(target.label), x=months, y=[shares.get((month, target)) for month in months])
            for target in Target
        ],
        help=_("Of the answers on which the advisor was decided."),
    )
    context = {
        "chart": chart if months else None,
        "columns": [_("Month"), _("Question"), _("Accepted"), _("Partly"), _("Overridden"), _("Undecided")],
        "rows": [
            [
                *(tally["month"], Target(tally["target"]).label),
                *(tally[name] for name in ("accepted", "partly", "overridden", "undecided")),
            ]
            for tally in reversed(tallies)
        ],
        "empty": _("Nobody has decided on a case with a suggestion yet."),
    }
    return Panel(_("What people did with its suggestions"), "capa/acceptance.html", context)
