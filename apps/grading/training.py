"""The cards that a fit learns from, oldest first."""

from dataclasses import asdict
from datetime import date
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from django.db.models import Min, OuterRef, Subquery
from django.db.models.functions import Coalesce, Length, TruncDate
from django.utils.translation import gettext as _

from analytics.contract import LabelledCards, Report, UnusableData
from apps.grading.classes import labels_of
from apps.grading.explanations import usual_values
from apps.grading.inputs.catalogue import read_values, usable_inputs
from apps.grading.inputs.columns import Column
from apps.grading.models import GradingSetup
from apps.inspections.models import InspectionCard, ReportableResult
from apps.products.models import Stage
from frame.model_versions.evidence import skill_of
from frame.model_versions.models import FitRun, ModelVersion
from frame.model_versions.subjects import Training

MAX_VALUES = 50_000_000
"""Cards times inputs: 400 MB, of which a fit holds a few copies."""


class Dated(NamedTuple):
    card: int
    batch: int
    day: date


def cards_in_period(setup: GradingSetup) -> list[Dated]:
    """A card dates from its batch's manufacture, or else from its first result. A day's batches go by number."""
    results = ReportableResult.objects.filter(card=OuterRef("pk")).values("card")
    first = Subquery(results.annotate(first=TruncDate(Min("measured_at"))).values("first"))
    cards = setup.cards.annotate(day=Coalesce("batch__manufactured_on", first))
    rows = cards.order_by("day", Length("batch__number"), "batch__number").values_list("pk", "batch", "day")
    start, end = setup.starts_on or date.min, setup.ends_on or date.max
    return [Dated(*row) for row in rows if row[2] and start <= row[2] <= end]


def training(setup: GradingSetup, run: FitRun) -> Training:
    columns, labels, in_period = _columns(setup, run.options), labels_of(setup), cards_in_period(setup)
    cards = [card for card in in_period if card.batch in labels.by_batch]
    if len(cards) * len(columns) > MAX_VALUES:
        cause = _(
            "%(cards)d cards of %(inputs)d inputs are too many. Shorten the period, or choose fewer inputs."
        )
        raise UnusableData(cause % {"cards": len(cards), "inputs": len(columns)})
    values = read_values(columns, [card.batch for card in cards])
    has_values = ~np.isnan(values).all(axis=1)
    stage, lacking = Stage(setup.stage).label.lower(), []
    if count := len(in_period) - len(cards):
        lacking.append(_("Cards left out as they have no class yet: %(count)d.") % {"count": count})
    if count := int((~has_values).sum()):
        lacking.append(_("Cards left out as they have none of the inputs: %(count)d.") % {"count": count})
    cards = list(compress(cards, has_values))
    if not cards:
        needed = _("There is no card to learn from. Widen the period, or import earlier results as history.")
        raise UnusableData(" ".join([needed, *lacking]))
    classes, names = [labels.by_batch[card.batch] for card in cards], [column.name for column in columns]
    remarks = Report(summary=" ".join(lacking))
    if "selection" in run.options:
        caution = _(
            "Its inputs were chosen by version %(selection)d, which had seen the held-out cards. "
            "So these figures may flatter it: go by those of that version where they are worse."
        )
        remarks.warnings.append(caution % run.options)
        # Inputs picked from many look useful even on noise, so the study must have beaten guessing too.
        study = ModelVersion.of(setup).get(number=run.options["selection"])
        remarks.skill = Report.model_validate(study.report).skill_with.get(run.plugin) or skill_of(study)
    data = LabelledCards(names, values[has_values], classes, labels.good)
    return Training(
        data,
        _("%(count)d %(stage)s cards, %(first)s to %(last)s")
        % {"count": len(cards), "stage": stage, "first": cards[0].day, "last": cards[-1].day},
        records={InspectionCard: [card.card for card in cards]},
        settings={
            "classes": sorted(set(classes)),
            "good_class": labels.good,
            "poor_classes": labels.poor,
            "inputs": names,
            "_columns": [asdict(column) for column in columns],
            "_usual": usual_values(data),
        },
        more_report=lambda model: remarks,
    )


def _columns(setup: GradingSetup, options: dict[str, Any]) -> list[Column]:
    """Return the set-up's columns, or those of them that a selector chose."""
    usable = usable_inputs(setup)
    if gone := [key for key in setup.inputs if key not in usable]:
        cause = _("The product no longer offers these inputs: %(keys)s. Edit the set-up, and save it again.")
        raise UnusableData(cause % {"keys": ", ".join(gone)})
    columns = [column for key in setup.inputs for column in usable[key].columns]
    if (chosen := options.get("columns")) is None:
        return columns
    kept = [column for column in columns if column.identity in chosen]
    if len(kept) < len(chosen):
        raise UnusableData(
            _("The set-up no longer has all the inputs that were chosen. Run the selector again.")
        )
    return kept
