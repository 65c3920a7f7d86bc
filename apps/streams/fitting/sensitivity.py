"""The part of a candidate's report that says, in each variable's own unit, what it would catch."""

from collections import defaultdict

import numpy as np
from django.utils.translation import gettext as _

from analytics import contract
from analytics.batches.likeness import LEVEL
from analytics.contract import Series, Table
from analytics.monitoring.sensitivity import WITHIN, smallest_steps
from analytics.wording import significant
from apps.streams.judging.episodes import Episode
from apps.streams.judging.recipe import Recipe
from apps.streams.models import Alarm, Monitor
from apps.streams.sources import labels_of


def sensitivity_table(
    monitor: Monitor,
    recipe: Recipe,
    history: Series,
    model: contract.Monitor,
    alarms: list[Episode],
    batches: int,
) -> Table:
    steps = smallest_steps(model, history)
    alarmed: dict[str, set[int]] = defaultdict(set)
    for alarm in alarms:
        for each in alarm.variables if alarm.kind != Alarm.Kind.UNLIKE else ():
            alarmed[each["name"]].update(alarm.batch_ids)
    labels, good = labels_of(monitor), recipe.good_batches
    usual = np.array(good.usual if good else recipe.usual, float)[LEVEL]
    allowed = good.baseline.allowed[LEVEL] if good else np.full(len(usual), np.nan)
    return Table(
        title=_("What it would catch"),
        columns=[
            _("Variable"),
            _("Usual level"),
            _("Smallest change that matters"),
            _("Smallest step caught"),
            _("A batch is unlike when off by"),
            _("Past batches with an alarm on it"),
        ],
        rows=[
            [
                labels[name],
                None if np.isnan(usual[column]) else significant(usual[column]),
                recipe.smallest_changes.get(name),
                _size(steps[column], recipe.smallest_changes.get(name)),
                _size(allowed[column] * (allowed[column] > 1e-8 * (abs(usual[column]) + 1e-3)))
                if good
                else None,
                _("%(count)d of %(batches)d") % {"count": len(alarmed[name]), "batches": batches}
                if batches
                else None,
            ]
            for column, (name, _title) in enumerate(recipe.columns)
            if name not in recipe.categories
        ],
        help=_(
            "Steps were added to the good period. One of the size given alarmed within %(count)d points in half "
            "of the tries. Where a batch is noisier than those, or runs higher, it takes a larger one."
        )
        % {"count": WITHIN},
    )


def _size(size: float, matters: float | None = None) -> str | float:
    if np.isnan(size):
        return _("not measured")
    if matters and size > matters:
        return _("%(size)g, which is more than matters") % {"size": significant(size, 2)}
    return significant(size, 2) or _("any change")
