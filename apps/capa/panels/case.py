"""What each stage of a nonconformance has found."""

from typing import Any

from django.utils.translation import gettext as _

from apps.capa import past
from apps.capa.models import Action, AffectedBatch, Nonconformance
from apps.capa.models.nonconformance import FINDINGS
from apps.capa.services.actions import PLANNING
from apps.products.models import Batch
from frame.pages.panels import Panel, panel, records_table, table
from frame.records.display import Badge, Link, label_of, value_of
from frame.records.models import User
from frame.site.kept_rows import Kept
from frame.workflow import standing
from frame.workflow.steps import step_named


def _facts(title: str, case: Nonconformance, names: list[str], *more: tuple[str, Any]) -> Panel | None:
    named = [(label_of(Nonconformance, name), value_of(case, name)) for name in names]
    facts = [(label, value) for label, value in (*named, *more) if value]
    return Panel(title, "records/facts_panel.html", {"facts": facts}) if facts else None


@panel(Nonconformance, -5)
def proposal(case: Nonconformance, user: User) -> Panel | None:
    if not case.proposal:
        return None
    names = ["risk", "duplicate_of", "proposed_by", "proposal_reason"]
    return _facts(_("Proposed: %(what)s") % {"what": case.get_proposal_display()}, case, names)


@panel(Nonconformance, 20)
def assessment(case: Nonconformance, user: User) -> Panel | None:
    names = ["category", "risk", "assessment", "lowered_by"]
    return _facts(
        _("Assessment"),
        case,
        names,
        (_("Risk matrix"), case.in_words("scoring", case.scoring)),
        (_("Once rated"), past.once_rated(case)),
    )


def _affected(pk: int) -> Any:
    return AffectedBatch.objects.filter(nonconformance=pk).select_related("batch__product", "decided_by")


@panel(Nonconformance, 25)
def affected_batches(case: Nonconformance, user: User) -> Panel | None:
    waiting = set(Kept(case.pk, lambda pk: Nonconformance(pk=pk).undecided))
    links = standing.links(case, user, "link-batches")

    def decision(link: AffectedBatch) -> Any:
        if link not in waiting:
            return Link(value_of(link, "decision"), link.get_absolute_url()) if link.decision else None
        if step_named(AffectedBatch, "decide").admits(user):
            return Link(_("Decide"), link.url("decide"))
        return Badge(_("Awaits QA"), "warn")

    return table(
        _("Affected batches"),
        [_("Batch"), _("Its status"), _("Decision"), _("Decided by"), _("Reason")],
        (
            [link.batch, value_of(link.batch, "status"), decision(link), link.decided_by, link.reason]
            for link in Kept(case.pk, _affected)
        ),
        empty=links and _("None is linked."),
        links=links,
    )


@panel(Nonconformance, 30)
def investigation(case: Nonconformance, user: User) -> Panel | None:
    authors = [str(author) for author in past.investigators(case)]
    return _facts(_("Investigation"), case, ["root_causes", *FINDINGS], (_("Investigated by"), authors))


def _actions(pk: int) -> Any:
    return Action.objects.filter(nonconformances=pk).select_related("type", "owner", "effectiveness")


@panel(Nonconformance, 35)
def actions(case: Nonconformance, user: User) -> Panel | None:
    def effect(action: Action) -> Link | None:
        check = getattr(action, "effectiveness", None)
        return check and Link(value_of(check, "status"), check.get_absolute_url())

    return table(
        _("Actions"),
        [_("Action"), _("What"), _("Owner"), _("Due"), _("Status"), _("Evidence"), _("Effectiveness")],
        (
            [
                *(action, f"{action.type}\n{action.description}", action.owner, action.due_on),
                *(value_of(action, "status"), action.evidence, effect(action)),
            ]
            for action in Kept(case.pk, _actions)
        ),
        empty=case.no_action_reason or (case.status in PLANNING and _("None is planned yet.")),
        links=standing.links(case, user, "share-action", "unlink-action"),
    )


@panel(Nonconformance, 40)
def ending(case: Nonconformance, user: User) -> Panel | None:
    names = ["closure", "ended_on", "duplicate_of", "justification", "no_check_reason"]
    return None if case.is_open else _facts(str(case.get_status_display()), case, names)


@panel(Batch, 9)
def nonconformances_of_batch(batch: Batch, user: User) -> Panel | None:
    fields = [
        *("nonconformance", "nonconformance__title", "nonconformance__status", "nonconformance__risk"),
        "decision",
    ]
    return records_table(
        _("Nonconformances"), Kept(batch.pk, lambda pk: AffectedBatch.objects.filter(batch=pk)), fields
    )
