"""What an investigation considered: hypotheses, grouped under the six Ms."""

from typing import Any

import pgtrigger
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from apps.capa.models.links import PartOfCase
from apps.capa.models.nonconformance import Nonconformance
from frame.records.fields import long_text


def while_investigating(refusal: str) -> pgtrigger.Trigger:
    """Return the trigger that fixes a row with a `nonconformance` once that investigation is concluded."""
    return pgtrigger.Trigger(
        name="fixed_once_concluded",
        when=pgtrigger.After,
        operation=pgtrigger.Insert | pgtrigger.Update | pgtrigger.Delete,
        func=f"""
                    IF EXISTS (
                        SELECT FROM capa_nonconformance
                        WHERE id IN (OLD.nonconformance_id, NEW.nonconformance_id)
                            AND status NOT IN ('assessed', 'investigating')
                    ) THEN
                        RAISE EXCEPTION '{refusal}';
                    END IF;
                    RETURN NULL;
                """,
    )


class Hypothesis(PartOfCase):
    class Family(models.TextChoices):
        MANPOWER = "manpower", _("Manpower")
        MACHINE = "machine", _("Machine")
        METHOD = "method", _("Method")
        MATERIAL = "material", _("Material")
        MEASUREMENT = "measurement", _("Measurement")
        MILIEU = "milieu", _("Milieu (environment)")

    class Outcome(models.TextChoices):
        OPEN = "open", _("Not yet examined")
        CONFIRMED = "confirmed", _("Confirmed")
        RULED_OUT = "ruled_out", _("Ruled out")

    nonconformance = models.ForeignKey(
        Nonconformance, models.PROTECT, verbose_name=_("nonconformance"), related_name="hypotheses"
    )
    family = models.CharField(_("kind of cause"), max_length=12, choices=Family.choices)
    statement = models.CharField(_("what may have caused it"), max_length=200)
    outcome = models.CharField(_("outcome"), max_length=10, choices=Outcome.choices, default=Outcome.OPEN)
    evidence = long_text(_("evidence"), _("What confirms it or rules it out."))

    deletable = True
    tones = {Outcome.OPEN: "warn", Outcome.CONFIRMED: "bad", Outcome.RULED_OUT: "plain"}

    class Meta:
        verbose_name = _("hypothesis")
        verbose_name_plural = _("hypotheses")
        ordering = ["id"]
        constraints = [
            models.CheckConstraint(condition=Q(outcome="open") | ~Q(evidence=""), name="outcome_has_evidence")
        ]
        triggers = [while_investigating("A hypothesis changes only during its investigation")]

    def __str__(self) -> str:
        return self.statement

    @property
    def owner_id(self) -> int | None:
        """Whoever owns the case may work on its hypotheses."""
        return self.nonconformance.owner_id

    @classmethod
    def by_family(cls, case: Nonconformance) -> list[tuple[Any, list["Hypothesis"]]]:
        """Return the bones of a case's fishbone, the empty ones too. Without a hypothesis there are none."""
        found = list(case.hypotheses.all())
        bones = [(family.label, [each for each in found if each.family == family]) for family in cls.Family]
        return bones if found else []

    def lock(self) -> None:
        self.nonconformance.lock()
        super().lock()
