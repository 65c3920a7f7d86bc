"""The advisor's answer, with the past cases behind it. A link takes it into a form, where a person decides."""

from typing import Any
from urllib.parse import urlencode

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from analytics import contract
from apps.capa.models import Advisor, Nonconformance, Suggestion
from apps.capa.models.advice import Target
from apps.capa.models.nonconformance import sees_every_case
from apps.capa.panels.remedies import remedies_to_show
from apps.capa.search import Likeness
from apps.capa.services.suggestions import advice_as_shown, latest_suggestion
from apps.capa.services.training import ENCODER_HASH, MIN_CASES, PICK_LISTS, offered_labels, teachable
from frame.model_versions.models import ModelVersion
from frame.pages.panels import Panel, panel
from frame.records.display import Link, value_of
from frame.records.models import User
from frame.workflow import standing

LABELS_SHOWN, NEIGHBOURS_SHOWN = 3, 5
BY_NAMES = gettext_lazy("No past case backs this up. It goes by what the labels' names mean.")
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
    steps = {
        step
        for step, _field in FORM_FIELDS.values()
        if status != "retired" and standing.links(case, user, step)
    }
    if status == "no_model":
        closed = teachable()[:MIN_CASES].count()
        context |= {"closed": closed, "needed": MIN_CASES, "advisor": Advisor(pk=1)}
        return context | {"targets": _from_names(case, steps)}
    return context | _advice(case, row, steps) if row and status in ("ready", "retired") else context


def _from_names(case: Nonconformance, steps: set[str]) -> list[dict[str, Any]]:
    """Without an approved advisor, rank the categories by how well their names fit the report."""
    likeness = Likeness.to(case)
    if case.category_id or not likeness.meaning:
        return []
    ranked = [(label, 1.0) for label in likeness.ranked(offered_labels()[Target.CATEGORY])]
    answer = contract.Suggestion(ranked=ranked, recommended=[], decided=False, neighbours=[])
    rows = _labels(case, Target.CATEGORY, answer, "assess" in steps)
    return [{"title": Target.CATEGORY.label, "labels": rows, "note": BY_NAMES}]


def _advice(case: Nonconformance, row: Suggestion, steps: set[str]) -> dict[str, Any]:
    advice, past = advice_as_shown(case, row)
    version = ModelVersion.objects.only("subject_name", "record_table", "number", "settings").get(
        pk=row.version_id
    )
    has_encoder = ENCODER_HASH in version.settings
    outcomes = {outcome.target: value_of(outcome, "outcome") for outcome in case.outcomes.all()}

    def cited(target: Target, cases: list[contract.Neighbour]) -> list[dict[str, Any]]:
        return [
            {"similar": past[each.id], "labels": [_in_words(target, label) for label in each.labels]}
            for each in sorted(cases[:NEIGHBOURS_SHOWN], key=lambda each: -each.similarity)
        ]

    targets = []
    for target in Target:
        answer = advice.targets.get(target)
        if answer is None:
            continue
        confirmed = row.confirmed.get(target, [])
        can_use = FORM_FIELDS[target][0] in steps and not confirmed
        # With no close case, only the labels' names are left to go by, where those say anything.
        is_shown = answer.neighbours or answer.decided or (has_encoder and target in PICK_LISTS.values())
        labels = _labels(case, target, answer, can_use) if is_shown else []
        targets.append(
            {
                "title": target.label,
                "confirmed": [_in_words(target, label) for label in confirmed],
                "outcome": outcomes.get(target),
                "is_decided": answer.decided,
                "note": _why_undecided(answer, bool(labels)),
                "ineffective": answer.ineffective,
                "labels": labels,
                "serious": cited(target, answer.serious),
                "neighbours": cited(target, answer.neighbours),
            }
        )
    return {
        "conclusion": advice.conclusion,
        "targets": targets,
        "remedies": remedies_to_show(case, advice.remedies, past, "add-action" in steps),
        "version": version,
        "has_encoder": has_encoder,
        "whole": _whole_answers(case, advice, row.confirmed, steps),
    }


def _why_undecided(answer: contract.Suggestion, has_labels: bool) -> Any:
    if answer.decided:
        return ""
    if not answer.ranked:
        return _("Too few past cases answer this.")
    if not answer.neighbours:
        return BY_NAMES if has_labels else _("No past case is close enough.")
    return "" if answer.serious else _("No answer is likely enough. The likeliest come first.")


def _labels(case: Nonconformance, target: Target, answer: contract.Suggestion, can_use: bool) -> list[Any]:
    """An undecided answer shows no percentages: they would claim what the advisor has just declined to."""
    step, field = FORM_FIELDS[target]
    return [
        {
            "text": _in_words(target, label),
            "confidence": answer.decided and f"{min(confidence, 0.99):.0%}",
            "percent": round(confidence * 100),
            "is_recommended": label in answer.recommended,
            "is_effective": label in answer.effective,
            "url": can_use and f"{case.url(step)}?{urlencode({field: label})}",
        }
        for rank, (label, confidence) in enumerate(answer.ranked)
        if label in answer.recommended
        or (rank < LABELS_SHOWN and (confidence >= 0.01 or not rank) and label not in answer.ineffective)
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
