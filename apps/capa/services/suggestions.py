"""Asking the approved advisor, and noting what people did with its answer. Nothing here changes a case."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from functools import cache
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext as _

from analytics.contract import Advice, Neighbour
from apps.capa.models import Advisor, Nonconformance, Suggestion, SuggestionOutcome
from apps.capa.models.advice import Target
from apps.capa.search import Likeness, Similar
from apps.capa.services.encoders import loaded_encoder
from apps.capa.services.training import ENCODER_HASH, as_cases, features_of_words
from frame.model_versions.failures import PluginFailure
from frame.model_versions.models import ModelVersion
from frame.model_versions.services.loading import load_model
from frame.records.acting import service
from frame.records.background import enqueue
from frame.records.models import User
from frame.records.tables import insert_all
from frame.site.kept_rows import Kept

Outcome = SuggestionOutcome.Outcome
PER_TASK = 50


@cache
def _id_in_use() -> Any:
    """Built once, as every report runs it."""
    return (
        ModelVersion.of(Advisor(pk=1))
        .filter(status=ModelVersion.Status.APPROVED)
        .values_list("pk", flat=True)
    )


def queue_suggestions(cases: Iterable[Nonconformance]) -> None:
    """Ask the version in use about each case. Without one, its approval will ask about every open case."""
    version_id = next(iter(_id_in_use().all()), None)
    if version_id is None:
        return
    rows = insert_all(Suggestion(nonconformance=case, version_id=version_id) for case in cases)
    for start in range(0, len(rows), PER_TASK):
        enqueue("apps.capa.tasks.suggest", *(row.pk for row in rows[start : start + PER_TASK]))


def suggest_for_open_cases(user: User, version: ModelVersion) -> None:
    queue_suggestions(Nonconformance.still_open().only("pk").order_by("-pk"))


@transaction.atomic
def queue_missed_suggestions() -> None:
    """Catch a report that committed while the first version was being approved."""
    queue_suggestions(Nonconformance.still_open().filter(suggestions=None).only("pk"))


@service()
def suggest_again(user: User, case: Nonconformance) -> Nonconformance:
    queue_suggestions([case])
    return case


def _newest(case: int) -> Any:
    made = Nonconformance(pk=case).suggestions
    return made.annotate(version_status=F("version__status")).order_by("-pk")[:1]


def latest_suggestion(case: Nonconformance) -> tuple[str, Suggestion | None]:
    """Return `pending`, `ready`, `failed`, `retired` or `no_model`, with the newest suggestion if there is one."""
    row = Kept(case.pk, _newest).first()
    if row is None:
        return "pending" if case.is_open and Advisor.version_in_use() else "no_model", None
    if (
        row.status == Suggestion.Status.DONE
        and case.is_open
        and row.version_status != ModelVersion.Status.APPROVED
    ):
        return "retired", row
    return {"done": "ready", "failed": "failed"}.get(row.status, "pending"), row


def advice_as_shown(case: Nonconformance, row: Suggestion) -> tuple[Advice, dict[str, Similar]]:
    """Return the stored advice, and the cases that it cites by their numbers.

    The advisor weighs fields anew for each question. A reader gets the one figure that related cases show too.
    """
    advice = Advice.model_validate(row.advice)
    advice.conclusion = re.sub(r" \(\d+% similar\)", "", advice.conclusion)  # As 0.1.0 worded it.
    # A line begins with its question, which is ours to put in the site's words. The answers are what people typed.
    advice.conclusion = re.sub(r"(?m)^[A-Za-z ]+(?=: )", lambda start: gettext(start[0]), advice.conclusion)
    lists: list[list[Neighbour]] = [advice.similar]
    for answer in filter(None, [*advice.targets.values(), advice.remedies]):
        lists += [answer.neighbours, answer.serious, *answer.cases.values()]
    cited = Nonconformance.objects.filter(number__in={each.id for cases in lists for each in cases})
    found = Likeness.to(case).of(cited.only("number", "title", "description", "reported_at"))
    past = {each.case.number: each for each in found}
    for cases in lists:
        cases[:] = [each for each in cases if each.id in past]  # An import may have been withdrawn since.
        for each in cases:
            each.similarity = past[each.id].similarity
    advice.similar.sort(key=lambda each: -each.similarity)
    return advice, past


def make_suggestion(pk: int) -> None:
    Suggestion.perform(pk, _advise, lambda row, result: vars(row).update(result))


def _advise(row: Suggestion) -> dict[str, Any]:
    features, answers = _as_case(row.nonconformance_id)
    # Actions come last, so they inform nothing, and the first one planned is seldom the whole answer.
    confirmed = {target: answers[target] for target in Target.values[:-1] if target in answers}
    version = Advisor.version_in_use()  # Another may have been approved since it was asked for.
    if version is None:
        raise PluginFailure(_("The advisor was taken out of use before it answered."))
    advice = _ask(version, features, confirmed)
    return {"version_id": version.pk, "confirmed": confirmed, "advice": advice.model_dump(mode="json")}


def _ask(version: ModelVersion, features: dict[str, Any], confirmed: dict[str, list[str]]) -> Advice:
    model = load_model(version)
    if sha256 := version.settings.get(ENCODER_HASH):
        model.encoder = loaded_encoder(sha256)
    return Advice.model_validate(model.advise(features, confirmed))


def advice_on_words(version: ModelVersion, title: str, description: str, **known: Any) -> Advice:
    """Ask about a report that another app keeps. Call it in a task: it loads the model."""
    return _ask(version, features_of_words(title, description, **known), {})


def _as_case(pk: int) -> tuple[dict[str, Any], dict[str, list[str]]]:
    return as_cases(Nonconformance.objects.filter(pk=pk))[pk]


def record_outcomes(user: User, case: Nonconformance, targets: Sequence[str], on: date | None) -> None:
    """Compare each answer with the latest suggestion that was made without knowing it."""
    made = list(case.suggestions.filter(status=Suggestion.Status.DONE).order_by("-pk"))
    if not made or not _id_in_use().all():  # What a retired version said was not offered.
        return
    answers = _as_case(case.pk)[1]
    for target in targets:
        suggestion = next((row for row in made if target not in row.confirmed), None)
        chosen = sorted(set(answers.get(target, [])))
        if suggestion is None or not (chosen or target == Target.ACTIONS):
            continue
        suggested = suggestion.advice["targets"].get(target, {}).get("recommended", [])
        values = {"suggestion": suggestion, "suggested": suggested, "chosen": chosen, "decided_by": user}
        values |= {"outcome": _outcome(set(suggested), set(chosen)), "decided_on": on or timezone.localdate()}
        SuggestionOutcome.objects.update_or_create(nonconformance=case, target=target, defaults=values)


def _outcome(suggested: set[str], chosen: set[str]) -> str:
    if not suggested:
        return Outcome.UNDECIDED
    if suggested == chosen:
        return Outcome.ACCEPTED
    return Outcome.PARTLY if suggested & chosen else Outcome.OVERRIDDEN
