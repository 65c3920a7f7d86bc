"""The nonconformance report: what happened, its investigation, its actions and its trail."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from apps.capa import past
from apps.capa.documents.analysis import whys_and_hypotheses
from apps.capa.models import Action, EffectivenessCheck, Nonconformance, RelatedCase
from apps.products.models import Hold
from frame.assignments.models import Extension
from frame.documents.types import Section
from frame.printing.blocks import (
    Block,
    Document,
    Noted,
    counted_table,
    facts,
    facts_of,
    heading,
    notice,
    records_table,
    remark,
    table,
)
from frame.printing.evidence import Evidence
from frame.printing.pdf import Printing
from frame.records.display import value_of
from frame.records.models import Record


class ReportSection(Section):
    """What another app knows of a nonconformance. It is printed with the investigation."""


def records_of(case: Nonconformance) -> list[Record]:
    """Return the case, and the records whose signatures and trail are part of its story."""
    actions = list(case.actions.all())
    return [
        case,
        *case.affected.select_related("batch__product"),
        *Hold.of(case).select_related("batch__product"),
        *ReportSection.records_of(case),
        *actions,
        *EffectivenessCheck.objects.filter(action__in=actions).select_related("action"),
        *Evidence([case, *actions]).rows(Extension),
    ]


def report(case: Nonconformance, printing: Printing) -> Document:
    evidence = Evidence(records_of(case))
    blocks = [
        notice(_("Interim report: the nonconformance is still open"), tone="warn") if case.is_open else None,
        facts_of(
            case,
            *(
                "number",
                "status",
                "risk",
                "category",
                "product",
                "area",
                "equipment",
                "origin",
                "owner",
                "due_on",
            ),
            *("follows", "source_system", "external_id"),
        ),
        heading(_("Report")),
        facts_of(
            case,
            *("reported_by", "reported_at", "occurred_at", "noticed_at"),
            *("type", "suspected_object", "reported_cause", "department"),
        ),
        facts_of(case, "description", "immediate_action", "imported_details", columns=1),
        heading(_("Assessment and affected batches")),
        facts_of(case, "assessment", "lowered_by", "proposal", "proposed_by", "proposal_reason", columns=1),
        facts(
            [
                (_("Risk matrix"), case.in_words("scoring", case.scoring)),
                (_("Once rated"), past.once_rated(case)),
            ],
            columns=1,
        ),
        *_affected(case),
        *_investigation(case),
        *_actions(case, evidence),
        heading(_("Closure")),
        facts_of(case, "ended_on", "closure", "duplicate_of", "justification", "no_check_reason", columns=1)
        if not case.is_open
        else remark(_("Still open.")),
        *evidence.comments_and_attachments(),
        *evidence.signatures(),
        *evidence.trail_table(),
    ]
    return Document(_("Nonconformance report"), f"{case}: {case.title}", blocks)


def _affected(case: Nonconformance) -> list[Block | None]:
    if not case.affected.exists():
        return [remark(_("No batch is affected."))]
    fields = {
        "batch": 2.6,
        "batch__status": 1.8,
        "decision": 1.5,
        "reason": 4,
        "decided_by": 2.2,
        "decided_on": 1.6,
    }
    return counted_table(case.affected.all(), fields, "decision")


def _investigation(case: Nonconformance) -> Iterator[Block | None]:
    yield heading(_("Investigation"))
    yield facts_of(case, "root_causes", "evidence", "other_batches", "human_error_note", columns=1) or remark(
        _("No root cause is recorded.")
    )
    yield facts([(_("Investigated by"), past.investigators(case))], columns=1)
    yield from whys_and_hypotheses(case)
    yield from ReportSection.blocks_of(case)
    if links := RelatedCase.of(case).select_related("nonconformance", "other", "confirmed_by"):
        others = [link.other if link.nonconformance == case else link.nonconformance for link in links]
        yield heading(_("Related cases"), 2)
        yield table(
            {_("Nonconformance"): 5, _("Relation"): 2, _("Confirmed by"): 3},
            (
                [Noted(other, other.title), value_of(link, "kind"), link.confirmed_by]
                for link, other in zip(links, others, strict=True)
            ),
        )


def _actions(case: Nonconformance, evidence: Evidence) -> Iterator[Block | None]:
    yield heading(_("Corrective and preventive actions"))
    actions = case.actions.select_related("type", "owner", "done_by", "effectiveness")
    if not actions:
        yield facts_of(case, "no_action_reason", columns=1) or remark(_("None."))
    for action in actions:
        yield heading(f"{action.number}: {action.type}", 2)
        yield facts_of(action, "kind", "status", "owner", "due_on", "done_by", "done_on")
        yield facts_of(action, "description", "evidence", columns=1)
        yield from _effectiveness(action)
    if extensions := evidence.rows(Extension):
        yield heading(_("Extensions of due dates"), 2)
        yield records_table(
            extensions, {"subject": 2, "old_due_on": 1.6, "new_due_on": 1.8, "reason": 5, "status": 1.6}
        )


def _effectiveness(action: Action) -> Iterator[Block | None]:
    if check := getattr(action, "effectiveness", None):
        yield heading(check, 2)
        yield facts_of(check, "status", "days", "ends_on", "decided_on")
        yield facts_of(check, "criterion", "reason", columns=1)
        if found := check.evidence:
            rows = [[each[key] for key in ("of", "figure", "before", "after")] for each in found["figures"]]
            yield table({_("Of"): 3, _("Figure"): 4, _("Before"): 2, _("After"): 2}, rows)
            for title, cases in check.recurrences_in(found):
                yield table({title: 4, _("Title"): 7}, cases)
