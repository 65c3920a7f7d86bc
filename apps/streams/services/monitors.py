"""Setting up monitors, and what follows when one of their versions comes into use or leaves it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.products.models import Characteristic, Stage
from apps.streams.judging.recipe import Recipe
from apps.streams.models import Monitor, Stream, Variable, Watch
from apps.streams.services.raising import end_alarms_of
from apps.streams.services.streams import check_running_variable
from apps.streams.services.telling import tell
from apps.streams.services.watching import wake
from apps.streams.sources import lab_rows, products_on
from frame.model_versions.models import FitRun, ModelVersion
from frame.model_versions.services.fitting import request_fit
from frame.model_versions.subjects import type_of
from frame.phrases import Phrase
from frame.records.acting import save, service
from frame.records.models import User
from frame.records.refusals import Refused

RUN_IN_READINGS, RUN_IN_ROWS = 2_000_000, 50_000
OUT_OF_USE = Phrase(
    "monitor.out_of_use",
    _(
        "%(monitor)s is out of use, and judges nothing. Until a version is approved or QA ends it, "
        "each batch that it misses needs a justification."
    ),
)


@service()
def add_monitor(
    user: User,
    stream: Stream,
    *,
    variables: Sequence[Variable] = (),
    for_each_product: bool = False,
    **fields: Any,
) -> Monitor:
    """`for_each_product` sets up one for each product that the stream has made, and returns the first."""
    products = list(products_on(stream)) if for_each_product and not fields.get("product") else []
    each = [
        fields | {"product": product, "name": f"{fields['name'][:130]}, {product.code}"}
        for product in products
    ]
    first, *_others = [_set_up(Monitor(stream=stream), variables, own) for own in each or [fields]]
    return first


@service()
def add_lab_monitor(
    user: User, characteristic: Characteristic, *, stage: str = Stage.RELEASE, **fields: Any
) -> Monitor:
    return _set_up(Monitor(characteristic=characteristic, stage=stage), (), fields)


@service()
def change_monitor(
    user: User, monitor: Monitor, *, reason: str, variables: Sequence[Variable] | None = None, **fields: Any
) -> Monitor:
    return _set_up(monitor, list(monitor.variables.all()) if variables is None else variables, fields)


@service()
def fit_new_baseline(
    user: User, monitor: Monitor, *, good_from: datetime, good_until: datetime | None = None, reason: str
) -> FitRun:
    """Move the good period, and ask for a candidate with the method and parameters of the version in use."""
    version = ModelVersion.in_use(monitor)
    assert version
    save(monitor, good_from=good_from, good_until=good_until)
    decided = type_of(monitor).decides(monitor)
    parameters = {name: value for name, value in version.parameters.items() if name not in decided}
    return request_fit(user, monitor, plugin=version.plugin, parameters=parameters, seed=version.seed)


def _set_up(monitor: Monitor, variables: Sequence[Variable], fields: dict[str, Any]) -> Monitor:
    if foreign := [variable for variable in variables if variable.stream_id != monitor.stream_id]:
        raise Refused({"variables": _("%(variable)s belongs to another stream.") % {"variable": foreign[0]}})
    left_out = fields.pop("left_out_batches", None)
    check_running_variable(save(monitor, **fields), monitor.stream)
    monitor.variables.set(variables)
    if left_out is not None:
        monitor.left_out_batches.set(
            each for each in left_out if monitor.product_id in (None, each.product_id)
        )
    return monitor


def settings_in_words(settings: dict[str, Any]) -> dict[str, Any]:
    recipe = Recipe.model_validate(settings)
    repeats = zip(recipe.variables, recipe.stuck_after_repeats, strict=False)
    return {
        "stuck_after_repeats": [f"{name}: {count}" for name, count in repeats if count],
        "smallest_changes": [f"{name}: {size:g}" for name, size in recipe.smallest_changes.items()],
        "categories": [f"{name}: {' / '.join(known)}" for name, known in recipe.categories.items()],
    }


def start_watch(user: User, version: ModelVersion) -> None:
    """Have the version raise alarms from now on, or from where the version that it replaces had got to.

    It first runs in on the latest data, so that it knows the batch in progress and its chart is not empty.
    """
    monitor: Monitor = version.subject
    stream = monitor.stream
    replaced = monitor.watches.filter(version__retired_at=version.approved_at).last()
    live_after = max(replaced.position, replaced.live_after) if replaced else _reached(monitor)
    save(monitor, ended_at=None)
    position = 0
    if stream:
        width = len(Recipe.model_validate(version.settings).inputs)
        position = max(live_after - min(RUN_IN_ROWS, RUN_IN_READINGS // width), 0)
        if cut := stream.spans.filter(first_number__lte=position, last_number__gt=live_after - 1).first():
            position = cut.first_number - 1
    watch = Watch.objects.create(
        stream=stream, monitor=monitor, version=version, position=position, live_after=live_after
    )
    wake(Watch.objects.filter(pk=watch.pk))


def stop_watch(user: User, version: ModelVersion) -> None:
    watch = Watch.objects.select_for_update(no_key=True).get(version=version)
    watch.is_active = False
    watch.save(update_fields=["is_active"])
    end_alarms_of(watch)


def tell_of_no_version(user: User, version: ModelVersion) -> None:
    tell([(version.subject, OUT_OF_USE % {"monitor": version.subject})])


@service()
def end_monitor(user: User, monitor: Monitor, *, reason: str) -> Monitor:
    """Sign that later batches need no monitor. Those that it has missed so far still need their justification."""
    latest = monitor.watches.latest("pk")
    Watch.objects.filter(pk=latest.pk).update(missed_until=_reached(monitor))
    return save(monitor, ended_at=timezone.now())


def _reached(monitor: Monitor) -> int:
    return monitor.stream.count if monitor.stream else int(lab_rows(monitor).number.max(initial=0))
