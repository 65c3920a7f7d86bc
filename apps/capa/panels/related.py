"""The cases that are linked to this one, and those that may deserve a link."""

from typing import Any
from urllib.parse import urlencode

from django.utils.translation import gettext as _

from apps.capa.models import Nonconformance, RelatedCase
from apps.capa.models.nonconformance import severity
from apps.capa.search import LIKELY_DUPLICATE, SHOWN, Likeness, Similar, rated_above, similar_cases
from frame.pages.panels import Panel, panel, table
from frame.records.display import Badge, Link, value_of
from frame.records.models import User
from frame.workflow import standing

Kind = RelatedCase.Kind


@panel(Nonconformance, 50)
def related_cases(case: Nonconformance, user: User) -> Panel | None:
    visible = Nonconformance.visible_to(user)
    steps = standing.links(case, user, "link-case", "unlink-case")
    links = RelatedCase.of(case).filter(nonconformance__in=visible, other__in=visible)
    rows, linked = [], []
    for link in links.select_related("nonconformance", "other", "confirmed_by"):
        other = link.other if link.nonconformance == case else link.nonconformance
        linked.append(other.pk)
        rows.append(
            [*_about(other), value_of(link, "kind"), _("Confirmed by %(user)s") % {"user": link.confirmed_by}]
        )
    found = [each for each in similar_cases(case, user) if each.case.pk not in linked][:SHOWN]
    same_cause = visible.filter(
        pk__in=[each.case.pk for each in found], root_causes__in=case.root_causes.all()
    )
    with_same_cause = set(same_cause.values_list("pk", flat=True))
    for each in found:
        kind, guess = _guess(case, each, each.case.pk in with_same_cause)
        confirm = f"{case.url('link-case')}?{urlencode({'other': each.case.number, 'kind': kind})}"
        rows.append([*_about(each.case), guess, Link(_("Confirm"), confirm) if steps else None])
    return table(
        _("Related cases"),
        [_("Case"), _("Title"), _("Status"), _("Relation"), _("Link")],
        rows,
        empty=_("No other report is like this one."),
        help=_("Confirmed links, then the reports most alike in words or meaning, open ones too.")
        if Likeness.to(case).meaning
        else _("Confirmed links, then the reports most alike, open ones too. It matches spelling only."),
        links=steps,
    )


@panel(Nonconformance, -5)
def rated_higher(case: Nonconformance, user: User) -> Panel | None:
    """It stands above the facts, so that whoever signs the lower risk or the closure sees it too."""
    risk = case.proposal if severity(case.proposal) else case.risk
    if not case.is_open or risk == Nonconformance.Risk.CRITICAL or not severity(risk):
        return None
    return table(
        _("Close cases were rated higher"),
        [_("Case"), _("Title"), _("Status"), _("Risk"), _("Likeness")],
        (
            [*_about(each.case), value_of(each.case, "risk"), each.in_words]
            for each in rated_above(case, risk, user)
        ),
        help=_("Check that this one really is of a lower risk, and say why in the assessment."),
    )


def _about(case: Nonconformance) -> list[Any]:
    return [case, case.title, value_of(case, "status")]


def _guess(case: Nonconformance, similar: Similar, has_same_cause: bool) -> tuple[str, Any]:
    likeness = {"likeness": similar.in_words}
    if similar.is_likely_duplicate and case.is_open:
        return Kind.DUPLICATE, Badge(_("Duplicate? %(likeness)s") % likeness, "warn")
    is_earlier = similar.case.reported_at < case.reported_at
    if is_earlier and (has_same_cause or similar.similarity >= LIKELY_DUPLICATE):
        return Kind.RECURRENCE, Badge(_("Recurrence? %(likeness)s") % likeness, "warn")
    return Kind.RELATED, similar.in_words
