"""The remedies that the advisor suggests, with their verdicts as those stand now."""

from typing import Any
from urllib.parse import urlencode

from analytics import contract
from apps.capa.models import Action, EffectivenessCheck, Nonconformance
from apps.capa.models.action import VERDICTS
from apps.capa.search import Similar


def remedies_to_show(
    case: Nonconformance, answer: contract.Suggestion | None, past: dict[str, Similar], can_use: bool
) -> list[dict[str, Any]]:
    """A verdict that came after the version was approved counts too, so a remedy that has since failed is a warning."""
    if answer is None or not (texts := [*answer.recommended, *answer.ineffective]):
        return []
    numbers = {each.id for text in texts for each in answer.cases.get(text, [])}
    kept = Action.objects.filter(nonconformances__number__in=numbers).exclude(status=Action.Status.CANCELLED)
    rows = kept.values_list("nonconformances__number", "description", "number", "effectiveness__status")
    actions = {(number, words.strip()): (action, verdict) for number, words, action, verdict in rows}
    remedies = []
    for text in texts:
        tried = [
            (past[each.id].case, words, *actions[each.id, words])
            for each in answer.cases.get(text, [])
            for words in each.labels
            if (each.id, words) in actions
        ]
        if not tried:
            continue
        worked, failed = (
            sum(each[-1] == verdict for each in tried) for verdict in ("effective", "ineffective")
        )
        is_warning = text in answer.ineffective or (failed > 0 and failed >= worked)
        like = next((action for _case, words, action, _verdict in tried if words == text), None)
        remedies.append(
            {
                "text": text,
                "is_warning": is_warning,
                "has_worked": worked > 0,
                "cases": [
                    {
                        "case": other,
                        "verdict": verdict in VERDICTS and EffectivenessCheck.Status(verdict).label.lower(),
                    }
                    for other, _words, _action, verdict in tried
                ],
                "url": can_use
                and like
                and not is_warning
                and f"{case.url('add-action')}?{urlencode({'like': like})}",
            }
        )
    return sorted(remedies, key=lambda each: bool(each["is_warning"]))
