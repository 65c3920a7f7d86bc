"""Nonconformances as the advisor reads them."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext as _

from analytics.contract import CaseHistory, UnusableData
from apps.capa.models import Action, Advisor, AffectedBatch, ListEntry, Nonconformance, SentenceEncoder
from apps.capa.models.action import UNCLASSIFIED
from apps.capa.models.advice import Target
from apps.capa.services.encoders import encoder_knowing, report_text
from apps.products.labels import BatchLabel
from frame.model_versions.models import FitRun
from frame.model_versions.services.fitting import request_refit
from frame.model_versions.subjects import Training

MIN_CASES = 10
ENCODER_NAME, ENCODER_HASH = "encoder", "encoder_sha256"
"""Keys of a version's settings, which QA's signature covers."""
PICK_LISTS: dict[str, str] = {
    ListEntry.List.CATEGORY: Target.CATEGORY.value,
    ListEntry.List.ROOT_CAUSE: Target.ROOT_CAUSE.value,
}
# Only what the report itself says. Whatever is written later would tell the advisor its answers.
CATEGORICAL = {
    "origin": "origin",
    "product": "product__code",
    "equipment": "equipment",
    **{name: f"{name}__label" for name in ("type", "suspected_object", "reported_cause", "department")},
}
_REPORT = ["title", "description", "immediate_action", "occurred_at", "noticed_at", *CATEGORICAL.values()]


def as_cases(
    cases: models.QuerySet[Nonconformance],
) -> dict[int, tuple[dict[str, Any], dict[str, list[str]]]]:
    """Return each case's features and the answers that people gave, by id and oldest first."""
    answers: dict[int, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    causes = Nonconformance.root_causes.through.objects.filter(nonconformance__in=cases)
    for pk, label in causes.order_by("pk").values_list("nonconformance", "listentry__label"):
        answers[pk]["root_cause"].append(label)
    actions = Nonconformance.actions.through.objects.filter(nonconformance__in=cases)
    kept = actions.exclude(action__status=Action.Status.CANCELLED).order_by("pk")
    for pk, label, words, verdict in kept.values_list(
        "nonconformance", "action__type__label", "action__description", "action__effectiveness__status"
    ):
        # An action that was imported with a type alone has that as its description.
        given = {"actions": label != UNCLASSIFIED and label, "remedies": words != label and words.strip()}
        for key, text in given.items():
            if text:
                answers[pk][key].append(text)
            if text and verdict in ("effective", "ineffective"):
                answers[pk][verdict].append(text)
    found, labels = {}, _batch_labels(cases)
    for row in cases.order_by("reported_at", "pk").values(
        "pk", "number", "category__label", "risk", *_REPORT
    ):
        own = answers[row["pk"]]
        if row["category__label"]:
            own["category"] = [row["category__label"]]
        if row["risk"] not in ("", Nonconformance.Risk.UNDETERMINED):
            own["risk"] = [row["risk"]]
        found[row["pk"]] = _features(row) | labels[row["pk"]], dict(own)
    return found


def _batch_labels(cases: models.QuerySet[Nonconformance]) -> dict[int, dict[str, str]]:
    """Label each case by its first batch, such as with its supplier. Later ones came from the investigation."""
    labels: dict[int, dict[str, str]] = defaultdict(dict)
    links = AffectedBatch.objects.filter(nonconformance__in=cases).order_by("-pk")
    first = dict(links.values_list("nonconformance", "batch")) if BatchLabel.all() else {}
    for hook in BatchLabel.all() if first else ():
        known = hook.of(set(first.values()))
        for case, batch in first.items():
            if batch in known:
                labels[case][hook.key] = known[batch]
    return labels


def features_of_words(title: str, description: str, **known: Any) -> dict[str, Any]:
    """Return the features of a report that is no case yet. `known` are named as in `CATEGORICAL`."""
    words = {"number": "", "title": title, "description": description}
    return _features(dict.fromkeys(_REPORT) | words) | known


def _features(row: dict[str, Any]) -> dict[str, Any]:
    report = report_text(row["title"], row["description"])
    unnoticed = row["noticed_at"] and row["occurred_at"] and row["noticed_at"] - row["occurred_at"]
    return {
        "id": row["number"],
        "text": "\n".join(filter(None, [report, row["immediate_action"]])),
        "report": report,
        "time_to_notice": None if unnoticed is None else math.log1p(abs(unnoticed.total_seconds()) / 3600),
        **{name: row[path] or None for name, path in CATEGORICAL.items()},
    }


def teachable() -> models.QuerySet[Nonconformance]:
    """Return the closed cases that answer at least one of the advisor's questions."""
    closed = Nonconformance.objects.filter(status=Nonconformance.Status.CLOSED)
    with_causes = Nonconformance.root_causes.through.objects.filter(nonconformance=models.OuterRef("pk"))
    with_actions = Action.objects.filter(nonconformances=models.OuterRef("pk"))
    return closed.filter(
        models.Q(category__isnull=False)
        | ~models.Q(risk="")
        | models.Exists(with_causes)
        | models.Exists(with_actions)
    )


def training(advisor: Advisor, run: FitRun) -> Training:
    found = as_cases(teachable())
    if len(found) < MIN_CASES:
        message = _("The advisor needs %(needed)d closed cases, and there are %(count)d.")
        raise UnusableData(message % {"needed": MIN_CASES, "count": len(found)})
    single = (Target.CATEGORY, Target.RISK)
    cases = [
        features | {key: labels[0] if key in single else labels for key, labels in answers.items()}
        for features, answers in found.values()
    ]
    span = teachable().aggregate(first=models.Min("reported_at"), last=models.Max("reported_at"))
    words = _("%(count)d closed nonconformances, reported %(first)s to %(last)s")
    history = CaseHistory(
        cases,
        ["text"],
        [*CATEGORICAL, *(hook.key for hook in BatchLabel.all())],
        ["time_to_notice"],
        Target.values,
        remedy="remedies",
    )
    settings = {}
    if row := SentenceEncoder.in_use():
        history = replace(
            history, encoder=encoder_knowing(row, teachable()), meaning=["report"], labels=offered_labels()
        )
        settings = {ENCODER_NAME: row.name, ENCODER_HASH: row.file_id}
    return Training(
        history,
        words % ({"count": len(cases)} | {end: timezone.localdate(time) for end, time in span.items()}),
        records={Nonconformance: found},
        settings=settings,
    )


def offered_labels() -> dict[str, list[str]]:
    """Return the possible answers of the questions whose labels' names say something about a report."""
    labels: dict[str, list[str]] = {target: [] for target in PICK_LISTS.values()}
    offered = ListEntry.objects.filter(pick_list__in=PICK_LISTS, is_offered=True)
    for pick_list, label in offered.values_list("pick_list", "label"):
        labels[PICK_LISTS[pick_list]].append(label)
    return labels


def learn_again() -> None:
    """Have a candidate learn from the cases as they now stand, once there are enough of them."""
    if teachable()[:MIN_CASES].count() == MIN_CASES:
        request_refit(Advisor.current())
