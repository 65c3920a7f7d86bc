"""Nonconformances as the advisor reads them."""

import math
from collections import defaultdict
from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext as _

from analytics.contract import CaseHistory, UnusableData
from apps.capa.models import Action, Advisor, Nonconformance
from apps.capa.models.advice import Target
from frame.model_versions.models import FitRun
from frame.model_versions.services.fitting import request_refit
from frame.model_versions.subjects import Training

MIN_CASES = 10
# Only what the report itself says. Whatever is written later would tell the advisor its answers.
CATEGORICAL = {
    "origin": "origin",
    "product": "product__code",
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
    for pk, label, verdict in kept.values_list(
        "nonconformance", "action__type__label", "action__effectiveness__status"
    ):
        for key in ("actions", verdict) if verdict in ("effective", "ineffective") else ("actions",):
            answers[pk][key].append(label)
    found = {}
    for row in cases.order_by("reported_at", "pk").values(
        "pk", "number", "category__label", "risk", *_REPORT
    ):
        given = answers[row["pk"]]
        if row["category__label"]:
            given["category"] = [row["category__label"]]
        if row["risk"] not in ("", Nonconformance.Risk.UNDETERMINED):
            given["risk"] = [row["risk"]]
        found[row["pk"]] = _features(row), dict(given)
    return found


def _features(row: dict[str, Any]) -> dict[str, Any]:
    # A title that is only the description's beginning would count those words twice.
    is_repeated = " ".join(row["description"].split()).startswith(row["title"].rstrip("…"))
    texts = ["" if is_repeated else row["title"], row["description"], row["immediate_action"]]
    unnoticed = row["noticed_at"] and row["occurred_at"] and row["noticed_at"] - row["occurred_at"]
    return {
        "id": row["number"],
        "text": "\n".join(filter(None, texts)),
        "time_to_notice": None if unnoticed is None else math.log1p(abs(unnoticed.total_seconds()) / 3600),
        **{name: row[path] for name, path in CATEGORICAL.items()},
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
    return Training(
        CaseHistory(cases, ["text"], list(CATEGORICAL), ["time_to_notice"], Target.values),
        words % ({"count": len(cases)} | {end: timezone.localdate(time) for end, time in span.items()}),
        records={Nonconformance: found},
    )


def learn_again() -> None:
    """Have a candidate learn from the cases as they now stand, once there are enough of them."""
    if teachable()[:MIN_CASES].count() == MIN_CASES:
        request_refit(Advisor.current())
