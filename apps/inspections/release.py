"""What results ask of a batch's release, and of the nonconformance that a failure opened."""

from collections.abc import Iterator

from django.utils.translation import gettext_lazy as _

from apps.capa.models import Nonconformance
from apps.capa.rules import Need, OriginRules, origin_rules
from apps.inspections.judging.verdicts import FAIL, UNDETERMINED
from apps.inspections.models import InspectionCard, LabInvestigation
from apps.inspections.services.cards import authors_of, judge_again
from apps.inspections.services.investigations import results_behind
from apps.inspections.worksheets.loading import read_sheets
from apps.products.models import Batch, Stage
from apps.products.services.batches import after_pinning
from apps.products.services.release import Blocker, release_condition
from apps.records.models import User

Status = LabInvestigation.Status


# Both conditions judge the results afresh, and trust no stored verdict.
@release_condition(_("A complete, reviewed card for each stage"), 10)
def _cards(batch: Batch) -> Iterator[Blocker]:
    for sheet in read_sheets(batch):
        if sheet.card is None:
            yield Blocker(_("%(stage)s: no results yet.") % {"stage": Stage(sheet.stage).label})
        elif missing := sheet.missing():
            yield Blocker(_("Still needs: %(tests)s.") % {"tests": ", ".join(missing)}, sheet.card)
        elif sheet.card.status != InspectionCard.Status.REVIEWED:
            yield Blocker(sheet.card.get_status_display(), sheet.card)


@release_condition(_("No result failed, undetermined or unassessed"), 20)
def _results(batch: Batch) -> Iterator[Blocker]:
    for sheet in read_sheets(batch):
        for line in sheet.all_lines():
            name, reportable = line.criteria.characteristic.name, line.reportable()
            for failure in line.failures:
                text = f"{name} {failure.reported}: {failure.get_status_display()}"
                yield Blocker(
                    text, failure if failure.pk else sheet.card, _can_be_justified(failure, sheet.stage)
                )
            if reportable and reportable.verdict == FAIL and not line.failures:
                yield Blocker(_("%(test)s failed.") % {"test": name}, sheet.card)
            if line.criteria.limit and line.chosen and line.chosen.judgement.verdict == UNDETERMINED:
                details = {"test": name, "result": line.chosen.judgement}
                yield Blocker(_("%(test)s is undetermined: %(result)s.") % details, sheet.card)
            if line.unassessed:
                yield Blocker(
                    _("%(test)s has an extra result for QA to assess.") % {"test": name}, sheet.card
                )


def _can_be_justified(failure: LabInvestigation, stage: str) -> bool:
    is_excursion = failure.status == Status.CONFIRMED and stage == Stage.IN_PROCESS
    return is_excursion or failure.status == Status.INCONCLUSIVE


def _open_matters(case: Nonconformance) -> Iterator[Need]:
    for investigation in case.lab_investigations.filter(status__in=LabInvestigation.OPEN).order_by("pk"):
        yield Need(*investigation.next_step, investigation)


def _against_no_impact(case: Nonconformance, batch: Batch) -> Iterator[str]:
    for failure in case.lab_investigations.filter(status=Status.CONFIRMED, card__batch=batch):
        if not _can_be_justified(failure, failure.card.stage):
            yield _("%(failure)s confirmed that the batch fails its specification.") % {"failure": failure}


def _analysts(case: Nonconformance) -> list[User]:
    return [user for failure in case.lab_investigations.all() for user in authors_of(results_behind(failure))]


origin_rules[Nonconformance.Origin.OUT_OF_SPECIFICATION] = OriginRules(
    _open_matters, _against_no_impact, _analysts
)
after_pinning.append(judge_again)
