"""Who must know which version, and whether they have been trained on it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import OuterRef, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.procedures.models import Procedure, ProcedureVersion, Training
from qms import sdk


@dataclass(frozen=True)
class Roll:
    """One version, with people by their ids."""

    version: ProcedureVersion
    day: date
    audience: set[int]
    trained: dict[int, date]

    @property
    def untrained(self) -> set[int]:
        return self.audience - self.trained.keys()

    @property
    def is_due(self) -> bool:
        return bool(self.version.effective_on and self.version.effective_on <= self.day)

    def standing(self, person: int) -> sdk.Badge | None:
        if person in self.trained:
            return sdk.Badge(self.trained[person].isoformat(), "good")
        if person not in self.audience:
            return None
        return sdk.Badge(_("Overdue"), "bad") if self.is_due else sdk.Badge(_("To read"), "warn")


def rolls(versions: QuerySet[ProcedureVersion], day: date | None = None) -> list[Roll]:
    """Count the training given up to `day`. The audience is always today's, as roles and areas keep no dates."""
    day = day or timezone.localdate()
    areas = Procedure.areas.through.objects.filter(procedure=OuterRef("procedure")).order_by("area")
    rows = versions.select_related("procedure").annotate(places=ArraySubquery(areas.values("area")))
    rows = rows.order_by("procedure__code", "version")
    # Versions for the same roles and areas have the same audience, so it is found for only one of them.
    kinds = {version.pk: str((version.procedure.roles, version.places)) for version in rows}
    samples = ProcedureVersion.objects.filter(pk__in={kind: pk for pk, kind in kinds.items()}.values())
    people = ArraySubquery(ProcedureVersion.audience().order_by().values("pk"))
    audiences = {kinds[pk]: set(ids) for pk, ids in samples.values_list("pk", people)}
    found = {version.pk: Roll(version, day, audiences[kinds[version.pk]], {}) for version in rows}
    trainings = Training.valid(version__in=list(found), trained_on__lte=day).order_by("-trained_on")
    for version, person, trained_on in trainings.values_list("version", "owner", "trained_on"):
        found[version].trained[person] = trained_on
    return list(found.values())


def people_of(found: list[Roll]) -> list[sdk.User]:
    return list(
        sdk.User.objects.filter(
            pk__in=set().union(*(ids for roll in found for ids in (roll.audience, roll.trained)))
        )
    )


def day_of(case: sdk.Nonconformance) -> date:
    return timezone.localdate(case.occurred_at or case.noticed_at or case.reported_at)


def training_on_the_day(case: sdk.Nonconformance) -> tuple[list[str], list[list[Any]]]:
    """Return the headings, and a row for each procedure that the case names."""
    headings = [
        _("Procedure"),
        _("In force on %(day)s") % {"day": day_of(case)},
        _("Trained by that day"),
        _("Not trained"),
    ]
    return headings, list(_rows_of(case))


def _rows_of(case: sdk.Nonconformance) -> Iterator[list[Any]]:
    if not (
        named := [each.procedure for each in case.involvements.select_related("procedure").order_by("pk")]
    ):
        return
    day = day_of(case)
    found = rolls(ProcedureVersion.objects.filter(ProcedureVersion.in_force(day), procedure__in=named), day)
    people, by_procedure = people_of(found), {roll.version.procedure_id: roll for roll in found}
    for procedure in named:
        if roll := by_procedure.get(procedure.pk):
            trained = [f"{each} ({roll.trained[each.pk]})" for each in people if each.pk in roll.trained]
            untrained = [str(each) for each in people if each.pk in roll.untrained]
            yield [
                procedure,
                f"v{roll.version.version}",
                ", ".join(trained) or _("Nobody"),
                ", ".join(untrained),
            ]
        else:
            yield [procedure, _("No version"), None, None]


def audience_note() -> str:
    return _("“Not trained” goes by the roles and areas that people have today.")
