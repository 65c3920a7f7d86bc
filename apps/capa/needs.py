"""What a nonconformance needs next, and from whom."""

from django.utils.translation import gettext as _

from apps.capa.models import Action, EffectivenessCheck, Extension, Nonconformance
from apps.capa.rules import Need
from apps.capa.services import closing
from apps.capa.services.flow import gaps_in_investigation
from apps.records.roles import Role

Status = Nonconformance.Status
QA = Role.QA.label


def needs_of(case: Nonconformance) -> list[Need]:
    if not case.is_open:
        return _verdicts(case)
    loose_ends = list(closing.loose_ends(case))
    return [
        *_reassignments(case),
        *_next_step(case, bool(loose_ends)),
        *loose_ends,
        *_extensions(case),
        *_verdicts(case),
    ]


def _next_step(case: Nonconformance, has_loose_ends: bool) -> list[Need]:
    investigator = case.owner or QA
    if case.proposal or (case.risk == Nonconformance.Risk.MINOR and closing.gaps_in_assessment(case)):
        return closing.gaps_in_assessment(case)
    if case.status == Status.REPORTED:
        return [Need(_("Assess the category, the risk and the affected batches."), QA)]
    if closing.can_close_as_minor(case):
        return [Need(_("Close it as minor with a justification, or have it investigated."), QA)]
    if case.status == Status.ASSESSED:
        return [Need(_("Investigate the causes."), investigator)]
    gaps = gaps_in_investigation(case)
    if case.status == Status.INVESTIGATING:
        return [Need(text, investigator) for text in gaps or [_("Conclude the investigation.")]]
    needs = closing.gaps_in_assessment(case)
    if gaps:
        needs.append(Need(_("Send it back to complete the investigation.") + " " + " ".join(gaps), QA))
    if not closing.remedies(case).exists():
        needs.append(
            Need(_("Plan an action, or have QA close it with a reason for having none."), investigator)
        )
    elif not needs and not has_loose_ends:
        needs.append(Need(_("Sign the closure."), QA))
    return needs


def _reassignments(case: Nonconformance) -> list[Need]:
    orphans: list[Nonconformance | Action] = [case] if case.owner and not case.owner.is_active else []
    orphans += case.actions.filter(status=Action.Status.OPEN, owner__is_active=False)
    return [
        Need(_("Its owner has left. Reassign it."), QA, None if work is case else work) for work in orphans
    ]


def _extensions(case: Nonconformance) -> list[Need]:
    of_actions = Extension.objects.filter(
        record_table=Action._meta.db_table,
        record_id__in=case.actions.values("pk"),
        status=Extension.Status.REQUESTED,
    )
    return [
        Need(_("Approve or decline the extension."), QA, each)
        for each in (*Extension.waiting_for(case), *of_actions)
    ]


def _verdicts(case: Nonconformance) -> list[Need]:
    due = EffectivenessCheck.objects.filter(
        action__nonconformances=case, status=EffectivenessCheck.Status.DUE
    )
    return [
        Need(_("Sign whether the action was effective."), QA, check) for check in due.select_related("action")
    ]
