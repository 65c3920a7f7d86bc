"""The chain of whys and the fishbone on a nonconformance's page."""

from django.utils.translation import gettext as _

from apps.capa.models import Hypothesis, Nonconformance
from frame.pages.panels import Panel, panel
from frame.records.display import value_of
from frame.records.models import User
from frame.workflow import standing


@panel(Nonconformance, 29)
def search_for_causes(case: Nonconformance, user: User) -> Panel | None:
    links, bones = standing.links(case, user, "ask-why", "add-hypothesis"), Hypothesis.by_family(case)
    if not (links or bones or case.whys):
        return None
    context = {
        "case": case,
        "bones": bones,
        "columns": [_("Hypothesis"), _("Kind"), _("Outcome"), _("Evidence")],
        "rows": [
            [each, family, value_of(each, "outcome"), each.evidence]
            for family, found in bones
            for each in found
        ],
    }
    help = "" if bones or case.whys else _("For a cause that is not obvious. A simple case needs neither.")
    return Panel(_("Whys and hypotheses"), "capa/analysis.html", context, help, links)
