"""Making and changing a set-up, and asking for its fits."""

from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from analytics.discriminant.plugin import ChecklistClassifier
from apps.grading.inputs.catalogue import inputs_of, is_later, leak
from apps.grading.inputs.columns import Column
from apps.grading.inputs.results import answers_in, tests_of
from apps.grading.models import GradingSetup
from apps.products.models import Characteristic
from frame.model_versions.failures import PluginFailure
from frame.model_versions.models import FitRun, ModelVersion
from frame.model_versions.services.fitting import request_fit, request_refit
from frame.model_versions.services.loading import load_model
from frame.model_versions.subjects import plugins_for
from frame.records.acting import save, service
from frame.records.models import User
from frame.records.refusals import Refused

REFIT_AFTER = timedelta(days=7)
Classes = GradingSetup.Classes
ASKED_FOR: dict[str, set[str]] = {
    Classes.LATER_LIMIT: {"outcome", "lower", "upper"},
    Classes.CHOICE: {"outcome", "good_answer"},
}
CLASS_FIELDS = {name for names in ASKED_FOR.values() for name in names}


@service()
def create_setup(user: User, *, outcome: str = "", inputs: Sequence[str] = (), **fields: Any) -> GradingSetup:
    """`outcome` and `inputs` are keys, such as `release:dissolution`. No inputs stands for all that may be used."""
    return _store(GradingSetup(**fields), outcome, inputs)


@service()
def change_setup(
    user: User,
    setup: GradingSetup,
    *,
    outcome: str = "",
    inputs: Sequence[str] = (),
    reason: str,
    **fields: Any,
) -> GradingSetup:
    for name, value in fields.items():
        setattr(setup, name, value)
    return _store(setup, outcome, inputs)


def possible_outcomes(setup: GradingSetup) -> dict[str, tuple[Characteristic, str]]:
    """A limit applies to a number of a later stage, so that no input can be the answer or be made from it."""
    is_choice = setup.classes == Classes.CHOICE
    return {
        f"{stage}:{test.code}": (test, stage)
        for test, stage in tests_of([setup.product_id])
        if is_choice == (test.kind == Characteristic.Kind.CHOICE)
        and (is_choice or is_later(stage, setup.stage))
    }


def _store(setup: GradingSetup, outcome: str, inputs: Sequence[str]) -> GradingSetup:
    setup.clean_fields(exclude=["inputs"])
    given = {"outcome": outcome, "lower": setup.lower, "upper": setup.upper, "good_answer": setup.good_answer}
    for name in sorted(CLASS_FIELDS - ASKED_FOR.get(setup.classes, set())):
        if given[name]:
            raise Refused({name: _("This has no meaning for these classes. Leave it empty.")})
    if setup.has_outcome:
        _set_outcome(setup, outcome)
    return save(setup, inputs=_checked_inputs(setup, inputs))


def _set_outcome(setup: GradingSetup, key: str) -> None:
    possible = possible_outcomes(setup)
    if key not in possible:
        cause = (
            _("Choose one of the product's choice characteristics: %(keys)s.")
            if setup.classes == Classes.CHOICE
            else _(
                "Choose a number that is measured at a later stage than the card to predict from: %(keys)s."
            )
        )
        raise Refused({"outcome": cause % {"keys": ", ".join(possible) or _("there is none")}})
    test, setup.outcome_stage = possible[key]
    setup.outcome = test
    if setup.classes == Classes.LATER_LIMIT and not (setup.lower or setup.upper):
        raise Refused({"lower": _("Give the value below which, or above which, a batch is poor.")})
    if setup.lower and setup.upper and Decimal(setup.lower) > Decimal(setup.upper):
        raise Refused({"upper": _("The upper limit cannot be below the lower one.")})
    if setup.good_answer:
        if len(answers := answers_in(setup.good_answer, test.options)) != 1:
            raise Refused(
                {"good_answer": _("Give one of: %(answers)s.") % {"answers": ", ".join(test.options)}}
            )
        setup.good_answer = answers[0]


def _checked_inputs(setup: GradingSetup, keys: Sequence[str]) -> list[str]:
    offered = inputs_of(setup.product)
    unknown = _("The product has no input “%(key)s”.")
    causes = [leak(setup, offered[key]) if key in offered else unknown % {"key": key} for key in keys]
    if any(causes):
        raise Refused({"inputs": [cause for cause in causes if cause][:20]})
    wanted = set(keys or offered)
    chosen = [key for key, one in offered.items() if key in wanted and not leak(setup, one)]
    if not chosen:
        raise Refused(
            {"inputs": _("Nothing is measured on this product up to that stage. Choose a later card.")}
        )
    return chosen


def classifiers_for(setup: GradingSetup) -> list[tuple[str, str]]:
    """Return the key and the title of each installed classifier. The checklist that a study shows comes first."""
    found = [(one.key, one.title) for one in plugins_for(setup) if one.kind == ModelVersion.Kind.CLASSIFIER]
    return sorted(found, key=lambda pair: pair[0] != ChecklistClassifier.key)


@service()
def fit_on_selection(user: User, selection: ModelVersion, *, plugin: str) -> FitRun:
    """Fit a classifier, with its default parameters, on the inputs that a selector chose."""
    if plugin not in (keys := dict(classifiers_for(selection.subject))):
        raise Refused({"plugin": _("Give one of: %(answers)s.") % {"answers": ", ".join(keys)}})
    try:
        chosen = load_model(selection).selected()
    except PluginFailure as failure:
        raise Refused(str(failure)) from failure
    columns = [column.identity for column in Column.all_of(selection.settings) if column.name in chosen]
    options = {"columns": columns, "selection": selection.number}
    return request_fit(user, selection.subject, plugin=plugin, options=options)


def refit_stale_models() -> None:
    """Have a candidate learn from new cards, at most once a week. The version in use does not change."""
    for setup in GradingSetup.objects.filter(ends_on=None):
        latest = FitRun.of(setup).last()
        if latest and latest.requested_at < timezone.now() - REFIT_AFTER and ModelVersion.in_use(setup):
            news = setup.grades.filter(graded_at__gt=latest.requested_at)
            if news.filter(card__results__entered_at__gt=latest.requested_at).exists():
                request_refit(setup)
