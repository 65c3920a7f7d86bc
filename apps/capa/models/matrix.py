"""The site's risk matrix, which proposes a risk from three scores."""

from collections.abc import Mapping
from math import prod
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.core.validators import MinLengthValidator
from django.db import models
from django.db.models import F, Q
from django.utils.translation import gettext_lazy as _

from apps.capa.models.nonconformance import Nonconformance, severity
from frame.records.models import Record
from frame.records.roles import EVERYONE

Risk = Nonconformance.Risk
FACTORS = ["severity", "probability", "detectability"]


def _scale(label: Any) -> Any:
    return ArrayField(
        models.CharField(max_length=120),
        size=10,
        verbose_name=label,
        validators=[MinLengthValidator(2)],
        help_text=_("One level to a line, from the best to the worst. The first scores 1."),
    )


class RiskMatrix(Record):
    """One row. A case keeps the words and the proposal that it was scored with, so a change affects later ones."""

    severity = _scale(_("severity"))
    probability = _scale(_("probability"))
    detectability = _scale(_("detectability"))
    major_from = models.PositiveSmallIntegerField(
        _("major from"), default=6, help_text=_("The three scores are multiplied.")
    )
    critical_from = models.PositiveSmallIntegerField(_("critical from"), default=18)
    worst_severity_is = models.CharField(
        _("the worst severity is at least"),
        max_length=15,
        choices=[(each.value, each.label) for each in Risk if each != Risk.UNDETERMINED],
        default=Risk.CRITICAL,
        help_text=_("So that a grave harm is not rated low just because it is rare and easy to see."),
    )

    readers = EVERYONE

    class Meta:
        verbose_name = verbose_name_plural = _("risk matrix")
        constraints = [
            models.CheckConstraint(condition=Q(id=1), name="one_risk_matrix"),
            models.CheckConstraint(
                condition=Q(major_from__lt=F("critical_from")),
                name="critical_above_major",
                violation_error_message=_("Critical must begin above major."),
            ),
        ]

    def __str__(self) -> str:
        return str(_("Risk matrix"))

    @classmethod
    def current(cls) -> "RiskMatrix":
        return cls.objects.get()

    @classmethod
    def starting_scales(cls) -> dict[str, list[str]]:
        scales = [
            [
                _("No effect on the product"),
                _("Quality or compliance is affected"),
                _("A patient could be harmed"),
            ],
            [_("Unlikely to recur"), _("Recurs now and then"), _("Recurs often")],
            [_("Always caught before release"), _("Usually caught"), _("Rarely or never caught")],
        ]
        return {
            factor: [str(level) for level in scale] for factor, scale in zip(FACTORS, scales, strict=True)
        }

    def levels(self, factor: str) -> list[tuple[int, str]]:
        return [(score, f"{score}: {words}") for score, words in enumerate(getattr(self, factor), 1)]

    def scoring(self, scores: Mapping[str, int]) -> dict[str, Any]:
        """Return what a case stores: each level in words, their product, and the risk that it proposes."""
        score = prod(scores[factor] for factor in FACTORS)
        reached = {
            Risk.MAJOR.value: score >= self.major_from,
            Risk.CRITICAL.value: score >= self.critical_from,
        }
        risks = [Risk.MINOR.value, *filter(reached.get, reached)]
        if scores["severity"] == len(self.severity):
            risks.append(str(self.worst_severity_is))
        levels = {factor: dict(self.levels(factor))[scores[factor]] for factor in FACTORS}
        return levels | {"score": score, "proposed": max(risks, key=severity)}
