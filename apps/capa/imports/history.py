"""Storing another system's cases as they were: no hold, no event and no notice."""

import re

from django.utils.translation import gettext as _

from apps.capa.imports.counts import ACTIONS, ENDED, STILL_OPEN, UNOWNED
from apps.capa.imports.rows import ImportedCase
from apps.capa.models import Action, AffectedBatch, EffectivenessCheck, Nonconformance
from apps.capa.services.changes import search_terms
from apps.capa.services.reporting import NUMBERS
from apps.capa.services.suggestions import queue_suggestions
from frame.imports.kinds import Job

# What this system may one day give out, and what would mean something else in an address.
RESERVED = r"{prefix}-\d+-\d+|similar|\.+"


def store_history(job: Job, found: list[ImportedCase]) -> None:
    _number(job, found)
    if job.problems:
        return
    for each in found:
        each.case.terms = search_terms(each.case, each.batches)
    cases = Nonconformance.objects.bulk_create(each.case for each in found)
    AffectedBatch.objects.bulk_create(
        AffectedBatch(nonconformance=each.case, batch=batch, is_imported=True)
        for each in found
        for batch in dict.fromkeys(each.batches)
    )
    causes = Nonconformance.root_causes.through
    causes.objects.bulk_create(
        causes(nonconformance=each.case, listentry=cause)
        for each in found
        for cause in dict.fromkeys(each.root_causes)
    )
    store_actions(job, found)
    still_open = [case for case in cases if case.is_open]
    queue_suggestions(still_open)
    job.count(ENDED, len(cases) - len(still_open))
    job.count(STILL_OPEN, len(still_open))
    if unowned := sum(case.owner is None for case in still_open):
        job.count(UNOWNED, unowned)


def _number(job: Job, found: list[ImportedCase]) -> None:
    """Number each case by its identifier, with the system's name in front where that alone will not do."""
    choices, reserved = [], re.compile(RESERVED.format(prefix=re.escape(NUMBERS.prefix)), re.IGNORECASE)
    for each in found:
        own = (each.case.external_id or f"{job.number}-{each.line}").replace("/", "~")
        qualified = f"{job.history_from.replace('/', '~')}:{own}"
        choices.append([qualified] if reserved.fullmatch(own) else [own, qualified])
    wanted = [number for numbers in choices for number in numbers]
    taken = set(Nonconformance.objects.filter(number__in=wanted).values_list("number", flat=True))
    for each, numbers in zip(found, choices, strict=True):
        each.case.number = next((number for number in numbers if number not in taken), "")
        if not each.case.number:
            job.refuse(
                each.line, "external_id", _("The number %(number)s is taken.") % {"number": numbers[-1]}
            )
        taken.add(each.case.number)


def store_actions(job: Job, found: list[ImportedCase], numbered_from: int = 1) -> None:
    for each in found:
        for position, (action, _verdict) in enumerate(each.actions, numbered_from):
            action.number = f"{each.case.number}.{position}"
    actions = [(each.case, action, verdict) for each in found for action, verdict in each.actions]
    if not actions:
        return
    Action.objects.bulk_create(action for _case, action, _verdict in actions)
    serves = Nonconformance.actions.through
    serves.objects.bulk_create(
        serves(nonconformance=case, action=action) for case, action, _verdict in actions
    )
    criterion = _("As judged in %(system)s.") % {"system": job.history_from}
    EffectivenessCheck.objects.bulk_create(
        EffectivenessCheck(action=action, status=verdict, criterion=criterion, days=0)
        for _case, action, verdict in actions
        if verdict
    )
    job.count(ACTIONS, len(actions))
