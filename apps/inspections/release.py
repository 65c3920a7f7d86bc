"""What results ask of a batch's release, and of the nonconformance that a failure opened."""

from collections.abc import Iterator

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.capa.models import Nonconformance
from apps.capa.rules import OriginRules
from apps.inspections.judging.verdicts import FAIL, PASS, UNDETERMINED
from apps.inspections.models import InspectionCard, LabInvestigation
from apps.inspections.services.cards import authors_of, judge_again
from apps.inspections.services.history import judge_history
from apps.inspections.services.investigations import results_behind
from apps.inspections.worksheets.loading import read_sheet, read_sheets
from apps.inspections.worksheets.worksheet import Worksheet
from apps.products.models import Batch, Stage
from apps.products.services.batches import after_changing, after_pinning
from apps.products.services.release import Blocker, release_condition
from apps.products.services.specifications import after_approving
from frame.records.models import Signature, User
from frame.registry import register
from frame.workflow.conditions import Obstacle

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
                yield _over(failure, name, sheet)
            if reportable and reportable.verdict == FAIL and not line.failures:
                yield Blocker(_("%(test)s failed.") % {"test": name}, sheet.card)
            if line.queried:
                details = {
                    "test": name,
                    "why": "; ".join(dict.fromkeys(entry.query for entry in line.queried)),
                }
                text = _("%(test)s is undetermined until it is corrected or confirmed: %(why)s.")
                yield Blocker(text % details, sheet.card)
            elif line.criteria.limit and line.chosen and line.chosen.judgement.verdict == UNDETERMINED:
                details = {"test": name, "result": str(line.chosen.judgement)}
                yield Blocker(_("%(test)s is undetermined: %(result)s.") % details, sheet.card)
            for is_extra in {line.is_extra(entry) for entry in line.unassessed}:
                text = (
                    _("%(test)s has an extra result for QA to assess.")
                    if is_extra
                    else _("%(test)s is out of trend, for QA to assess.")
                )
                yield Blocker(text % {"test": name}, sheet.card)


def _over(failure: LabInvestigation, name: str, sheet: Worksheet) -> Blocker:
    """Say whether, and by whom, a release over a failure that stands can be justified."""
    text = f"{name} {failure.reported}: {failure.get_status_display()}"
    if failure.is_locked and sheet.stage == Stage.IN_PROCESS:
        return Blocker(text, failure, can_be_justified=True)
    if failure.status != Status.INCONCLUSIVE:
        return Blocker(text, failure if failure.pk else sheet.card)
    if lacking := list(_lacking_for_inconclusive(failure, sheet)):
        return Blocker(" ".join([f"{text}.", *lacking]), failure)
    concluded_by = Signature.of(failure).select_related("user").latest("pk").user
    return Blocker(text, failure, can_be_justified=True, barred=(concluded_by,))


def _lacking_for_inconclusive(failure: LabInvestigation, sheet: Worksheet) -> Iterator[str]:
    line = sheet.lines[failure.characteristic_id]
    plans = [plan for each in sheet.lines.values() for plan in each.investigations if plan.retests_planned]
    for plan in plans:
        retests = [run for run in line.retests(plan) if run.number > failure.determination]
        if [run.judgement.verdict for run in retests] == [PASS] * (plan.retests_planned or 0):
            break
    else:
        yield gettext("Release needs a retest plan whose retests all passed.")
    case = failure.nonconformance
    if case.status != case.Status.ACTIONS and case.closure != case.Closure.FULL:
        yield gettext("The investigation of production, in %(case)s, must be concluded.") % {"case": case}


def _open_matters(case: Nonconformance) -> Iterator[Obstacle]:
    for investigation in case.lab_investigations.filter(status__in=LabInvestigation.OPEN).order_by("pk"):
        text, who = investigation.next_step
        yield Obstacle(text, investigation, who)


def _against_no_impact(case: Nonconformance, batch: Batch) -> Iterator[str]:
    failures = case.lab_investigations.filter(card__batch=batch).exclude(card__stage=Stage.IN_PROCESS)
    for failure in failures.filter(status=Status.CONFIRMED):
        yield _("%(failure)s confirmed that the batch fails its specification.") % {"failure": failure}
    for failure in failures.filter(status=Status.INCONCLUSIVE):
        for lacking in _lacking_for_inconclusive(failure, read_sheet(failure.card)):
            yield f"{failure}: {lacking}"


def _analysts(case: Nonconformance) -> list[User]:
    return [user for failure in case.lab_investigations.all() for user in authors_of(results_behind(failure))]


register(
    OriginRules(Nonconformance.Origin.OUT_OF_SPECIFICATION, _open_matters, _against_no_impact, _analysts)
)
after_pinning.append(judge_again)
after_changing.insert(0, judge_again)  # The date of manufacture decides which times are queried.
after_approving.append(judge_history)
