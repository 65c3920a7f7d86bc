"""The earlier case that the worker takes this one to repeat."""

from urllib.parse import urlencode

from django.utils.translation import gettext as _

from apps.capa.models import Comparison, Nonconformance, RelatedCase
from frame.pages.panels import Panel, panel, table
from frame.records.display import Link, value_of
from frame.records.models import User
from frame.workflow import standing


@panel(Nonconformance, -4)
def likely_repeat(case: Nonconformance, user: User) -> Panel | None:
    # Most cases have no proposal, and this query is much cheaper to build than the one that says if it is settled.
    if not Comparison.objects.filter(case_id=case.pk, earlier_id__isnull=False).exists():
        return None
    proposed = Comparison.proposals().filter(case_id=case.pk).values("earlier_id")
    if not (earlier := Nonconformance.visible_to(user).filter(pk__in=proposed).first()):
        return None
    answers = {RelatedCase.Kind.RECURRENCE: _("Confirm the repeat"), RelatedCase.Kind.NO_REPEAT: _("Dismiss")}
    return table(
        _("This may repeat an earlier case"),
        [_("Case"), _("Title"), _("Reported"), _("Status"), _("Root causes")],
        [
            [
                earlier,
                earlier.title,
                *(value_of(earlier, name) for name in ("reported_at", "status", "root_causes")),
            ]
        ],
        help=_("The two reports read alike. To undo your answer, remove the link under “Related cases”."),
        links=[
            Link(text, f"{step.url}?{urlencode({'other': earlier.number, 'kind': kind})}")
            for step in standing.links(case, user, "link-case")
            for kind, text in answers.items()
        ],
    )
