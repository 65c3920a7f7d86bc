"""A metric as people read it: rounded, beside its target, and with all that limits it said."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal

from django.apps import apps
from django.utils import timezone
from django.utils.translation import gettext as _

from frame.metrics.counting import Counted, at_one_moment, count
from frame.metrics.kinds import ELSEWHERE, Bars, Metric, Tally
from frame.metrics.models import Target
from frame.metrics.scope import Scope
from frame.site.current import active, site

NO_VALUE = "—"


def rounded(value: float) -> Decimal:
    """Round once, half up, to one decimal. A target is compared with what is shown."""
    return Decimal(str(value)).quantize(Decimal("0.1"), ROUND_HALF_UP)


def in_words(metric: Metric | None, value: float | Decimal | None) -> str:
    """Without a metric, the number has no unit."""
    if value is None:
        return NO_VALUE
    return f"{rounded(float(value)).normalize():f} {metric.unit if metric else ''}".strip()


@dataclass(frozen=True)
class Figure:
    metric: Metric
    scope: Scope
    counted: Counted | None
    """None if it cannot be narrowed as the scope asks."""
    target: Decimal | None
    notes: list[str]

    @property
    def total(self) -> Tally | None:
        return self.counted.total if self.counted and not self.is_chart else None

    @property
    def value(self) -> float | None:
        return self.total.value if self.total else None

    @property
    def text(self) -> str:
        return in_words(self.metric, self.value)

    @property
    def before_text(self) -> str:
        before = self.counted and self.counted.before
        return in_words(self.metric, before.value) if before else ""

    @property
    def basis(self) -> str:
        """The records from which a rate or a median comes."""
        return self._basis_of(self.total)

    @property
    def before_basis(self) -> str:
        """Without it, 100 % of two records looks like a standard that has since been lost."""
        return self._basis_of(self.counted.before if self.counted else None)

    def _basis_of(self, tally: Tally | None) -> str:
        if not (tally and tally.count and self.metric.unit):
            return ""
        if tally.part:
            return _("%(part)d of %(whole)d") % {"part": tally.part.count, "whole": tally.count}
        return _("The median of %(count)d") % {"count": tally.count}

    @property
    def target_text(self) -> str:
        if self.target is None:
            return ""
        words = _("At least %(value)s") if self.metric.higher_is_better else _("At most %(value)s")
        text = words % {"value": in_words(self.metric, self.target)}
        return _("%(target)s a month") % {"target": text} if self.metric.grows_with_the_period else text

    @property
    def meets_target(self) -> bool | None:
        if self.target is None or self.value is None:
            return None
        months = self.scope.period.length_in_months if self.metric.grows_with_the_period else 1
        shown = rounded(self.value / months)
        return shown >= self.target if self.metric.higher_is_better else shown <= self.target

    @property
    def is_chart(self) -> bool:
        return isinstance(self.metric, Bars)

    @property
    def details(self) -> list[tuple[str, Tally]]:
        """Its bars or its months, each with its name."""
        if not self.counted:
            return []
        if series := self.counted.series:
            return list(
                zip(series.labels or [each.label for each in series.tallies], series.tallies, strict=True)
            )
        return [
            (each.label if month.is_whole_months else _("%(month)s (part)") % {"month": each.label}, each)
            for month, each in zip(self.scope.period.months, self.counted.months, strict=False)
        ]


def in_order() -> list[Metric]:
    """Return the metrics of the apps that are switched on. Those without a topic of their own come last."""
    return sorted(active(Metric.all()), key=lambda metric: metric.topic is ELSEWHERE)


def figures_of(scope: Scope, metrics: Iterable[Metric] | None = None) -> list[Figure]:
    """Return these figures, or all of the apps that are switched on, as the records stand at one moment."""
    with at_one_moment():
        targets = dict(Target.objects.values_list("metric", "value"))
        chosen = in_order() if metrics is None else metrics
        return [_figure(metric, scope, targets.get(metric.key)) for metric in chosen]


def _figure(metric: Metric, scope: Scope, target: Decimal | None) -> Figure:
    if lacking := [str(each.label).lower() for each in scope.chosen if each.key not in metric.by]:
        note = _("Not shown: it cannot be narrowed by %(what)s.") % {"what": ", ".join(lacking)}
        return Figure(metric, scope, None, None, [note])
    counted = count(metric, scope)
    notes = _limits(metric, counted.total)
    if metric.is_todays:
        notes.insert(0, _("As of %(day)s, whatever the period.") % {"day": timezone.localdate()})
    if counted.before and (earlier := _limits(metric, counted.before)):
        notes.append(_("In the period before: %(notes)s") % {"notes": " ".join(earlier)})
    if counted.series and counted.series.note:
        notes.append(str(counted.series.note))
    if scope.chosen and target is not None and not metric.unit:
        target = None
        notes.append(_("Its target is a count for the whole site, so it does not apply."))
    return Figure(metric, scope, counted, target, notes)


def _limits(metric: Metric, tally: Tally) -> list[str]:
    imported = _("%(some)d of %(all)d are imported history.") % {"some": tally.imported, "all": tally.count}
    notes = [tally.imported and imported, metric.caveat and metric.caveat(tally.selection)]
    return [str(note) for note in notes if note]


def remarks_on(scope: Scope) -> list[str]:
    """Return what holds for all the figures of a scope."""
    remarks = [
        _(
            "The figures count only what is recorded in this system. Imported history is included unless a "
            "figure's definition says otherwise, and a record that lacks a figure's date is left out of it."
        ),
        _("The period before is %(period)s. Targets are those in force on %(day)s.")
        % {"period": scope.period.before, "day": timezone.localdate()},
    ]
    if not scope.period.is_over:
        remarks.append(_("The period's last day was not over when the figures were counted."))
    unnamed = _("A record that names no %(what)s is left out.")
    remarks += [unnamed % {"what": str(each.label).lower()} for each in scope.chosen]
    if off := sorted({each.app for each in Metric.all() if not site().runs(each.app)}):
        names = ", ".join(str(apps.get_app_config(label).verbose_name) for label in off)
        remarks.append(_("Switched off, and so not counted: %(apps)s.") % {"apps": names})
    return remarks
