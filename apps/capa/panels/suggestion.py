"""The advisor's answer, with the past cases behind it. A link takes it into a form, where a person decides."""

from typing import Any
from urllib.parse import urlencode

from django.utils.translation import gettext as _

from analytics import contract
from apps.capa.models import Advisor, Nonconformance, Suggestion
from apps.capa.models.advice import Target
from apps.capa.models.nonconformance import sees_every_case
from apps.capa.services.suggestions import latest_suggestion
from apps.capa.services.training import MIN_CASES, teachable
from frame.model_versions.models import ModelVersion
from frame.pages.panels import Panel, panel
from frame.records.display import Link, value_of
from frame.records.models import User
from frame.workflow import standing

LABELS_SHOWN, NEIGHBOURS_SHOWN = 3, 5
FORM_FIELDS = {
    Target.CATEGORY: ("assess", "category"),
    Target.RISK: ("assess", "risk"),
    Target.ROOT_CAUSE: ("investigate", "root_causes"),
    Target.ACTIONS: ("add-action", "type"),
}


@panel(Nonconformance, 10)
def suggestion_to_use(case: Nonconformance, user: User) -> Panel | None:
    return _suggestion(case, user) if case.is_open else None


@panel(Nonconformance, 80)
def suggestion_on_record(case: Nonconformance, user: User) -> Panel | None:
    """Once a case has ended, what people decided comes first."""
    return _suggestion(case, user) if not case.is_open and case.suggestions.exists() else None


def _suggestion(case: Nonconformance, user: User) -> Panel | None:
    if not sees_every_case(user):
        return None
    links = standing.links(case, user, "suggest")
    return Panel(_("Suggestion"), "capa/suggestion.html", suggestion_context(case, user), links=links)


def suggestion_context(case: Nonconformance, user: User) -> dict[str, Any]:
    status, row = latest_suggestion(case)
    context = {"case": case, "status": status, "error": row and row.error}
    if status == "no_model":
        closed = teachable()[:MIN_CASES].count()
        return context | {"closed": closed, "needed": MIN_CASES, "advisor": Advisor(pk=1)}
    return context | _advice(case, row, user) if row and status == "ready" else context


def _advice(case: Nonconformance, row: Suggestion, user: User) -> dict[str, Any]:
    advice = contract.Advice.model_validate(row.advice)
    numbers = {each.id for answer in advice.targets.values() for each in answer.neighbours[:NEIGHBOURS_SHOWN]}
    past = Nonconformance.objects.only("number", "title").in_bulk(numbers, field_name="number")
    steps = {step for step, _field in FORM_FIELDS.values() if standing.links(case, user, step)}
    outcomes = {outcome.target: value_of(outcome, "outcome") for outcome in case.outcomes.all()}
    targets = []
    for target in Target:
        answer = advice.targets.get(target)
        if answer is None:
            continue
        confirmed = row.confirmed.get(target, [])
        can_use = FORM_FIELDS[target][0] in steps and not confirmed
        targets.append(
            {
                "title": target.label,
                "confirmed": [_in_words(target, label) for label in confirmed],
                "outcome": outcomes.get(target),
                "is_decided": answer.decided,
                "ineffective": answer.ineffective,
                "labels": _labels(case, target, answer, can_use),
                "neighbours": [
                    {"case": past[each.id], "similarity": f"{each.similarity:.0%}", "labels": each.labels}
                    for each in answer.neighbours[:NEIGHBOURS_SHOWN]
                    if each.id in past
                ],
            }
        )
    version = ModelVersion.objects.only("subject_name", "number").get(pk=row.version_id)
    whole = _whole_answers(case, advice, row.confirmed, steps)
    return {"conclusion": advice.conclusion, "targets": targets, "version": version, "whole": whole}


def _labels(case: Nonconformance, target: Target, answer: contract.Suggestion, can_use: bool) -> list[Any]:
    step, field = FORM_FIELDS[target]
    return [
        {
            "text": _in_words(target, label),
            "confidence": f"{min(confidence, 0.99):.0%}",
            "percent": round(confidence * 100),
            "is_recommended": label in answer.recommended,
            "is_effective": label in answer.effective,
            "url": can_use and f"{case.url(step)}?{urlencode({field: label})}",
        }
        for rank, (label, confidence) in enumerate(answer.ranked)
        if label in answer.recommended
        or (rank < LABELS_SHOWN and confidence >= 0.01 and label not in answer.ineffective)
    ]


def _whole_answers(
    case: Nonconformance, advice: contract.Advice, confirmed: Any, steps: set[str]
) -> list[Link]:
    """Return links that take everything recommended for one form into it."""
    links = []
    for step, text in (
        ("assess", _("Assess with this suggestion")),
        ("investigate", _("Investigate these causes")),
    ):
        query = [
            (field, label)
            for target, (its_step, field) in FORM_FIELDS.items()
            if its_step == step and target in advice.targets and target not in confirmed
            for label in advice.targets[target].recommended
        ]
        if query and step in steps:
            links.append(Link(text, f"{case.url(step)}?{urlencode(query)}"))
    return links


def _in_words(target: str, label: str) -> Any:
    return dict(Nonconformance.Risk.choices).get(label, label) if target == Target.RISK else label
