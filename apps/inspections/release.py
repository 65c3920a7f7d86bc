"""What results ask of a batch's release, and of the nonconformance that a failure opened."""

from collections.abc import Iterator
from dataclasses import replace

from django.db.models import Exists, OuterRef, Q, Subquery
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from apps.capa.models import Nonconformance
from apps.capa.rules import OriginRules
from apps.inspections.judging.verdicts import FAIL, PASS, UNDETERMINED
from apps.inspections.models import InspectionCard, LabInvestigation, ReportableResult
from apps.inspections.services.investigations import analysts_of
from apps.inspections.worksheets.loading import read_sheet, sheets_of
from apps.inspections.worksheets.worksheet import Worksheet
from apps.products.conditions import Blocker, ReleaseCondition
from apps.products.models import Batch, Limit, Stage
from frame.imports.leaving import being_withdrawn
from frame.records.models import Signature, User
from frame.records.subqueries import has_any
from frame.workflow.conditions import Obstacle
from frame.workflow.standing import Standing

Status = LabInvestigation.Status
HAS_UNDETERMINED = Q(
    Exists(ReportableResult.objects.filter(card=OuterRef("pk"), verdict=UNDETERMINED, limit__isnull=False))
)


# Both conditions judge the results afresh, and trust no stored verdict.
def _cards(batch: Batch) -> Iterator[Blocker]:
    for sheet in sheets_of(batch):
        if sheet.card is None:
            yield Blocker(_("%(stage)s: no results yet.") % {"stage": Stage(sheet.stage).label})
        elif missing := sheet.missing():
            yield Blocker(_("Still needs: %(tests)s.") % {"tests": ", ".join(missing)}, sheet.card)
        elif sheet.card.status != InspectionCard.Status.REVIEWED:
            yield Blocker(sheet.card.get_status_display(), sheet.card)


def _results(batch: Batch) -> Iterator[Blocker]:
    for record in being_withdrawn([sheet.card for sheet in sheets_of(batch) if sheet.card]):
        yield Blocker(_("It has results from an import that is being withdrawn."), record)
    for sheet in sheets_of(batch):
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


def _all_reviewed(user: User) -> Q:
    cards = InspectionCard.objects.exclude(status=InspectionCard.Status.REVIEWED)
    reviewed = InspectionCard.objects.filter(
        batch=OuterRef(OuterRef("pk")), stage=OuterRef("stage"), status=InspectionCard.Status.REVIEWED
    )
    untested = Limit.objects.filter(~Exists(reviewed), specification=OuterRef("specification"))
    return Q(~Exists(untested), ~has_any(cards.filter(batch=OuterRef("pk"))))


def _nothing_against(user: User) -> Q:
    """A failure holds its batch until it could be justified, so what remains is who concluded it."""
    is_unsettled = Q(needs_assessment=True) | Q(needs_confirmation=True) | HAS_UNDETERMINED
    signatures = Signature.objects.filter(
        record_table=LabInvestigation._meta.db_table, record_id=OuterRef("pk")
    )
    concluded = (
        LabInvestigation.objects.filter(card__batch=OuterRef("pk"), status=Status.INCONCLUSIVE)
        .exclude(card__stage=Stage.IN_PROCESS)
        .alias(signer=Subquery(signatures.order_by("-pk").values("user")[:1]))
    )
    unsettled = InspectionCard.objects.filter(is_unsettled, batch=OuterRef("pk"))
    return Q(~Exists(unsettled), ~Exists(concluded.filter(signer=user.pk)))


def _open_matters(case: Nonconformance) -> Iterator[Obstacle]:
    for investigation in case.lab_investigations.filter(status__in=LabInvestigation.OPEN).order_by("pk"):
        needed = Standing(investigation, User()).needed_next()
        yield replace(
            needed[0] if needed else Obstacle(investigation.get_status_display()), record=investigation
        )


def _against_no_impact(case: Nonconformance, batch: Batch) -> Iterator[str]:
    failures = case.lab_investigations.filter(card__batch=batch).exclude(card__stage=Stage.IN_PROCESS)
    for failure in failures.filter(status=Status.CONFIRMED):
        yield _("%(failure)s confirmed that the batch fails its specification.") % {"failure": failure}
    for failure in failures.filter(status=Status.INCONCLUSIVE):
        for lacking in _lacking_for_inconclusive(failure, read_sheet(failure.card)):
            yield f"{failure}: {lacking}"


def _analysts(case: Nonconformance) -> list[User]:
    return [user for failure in case.lab_investigations.order_by("pk") for user in analysts_of(failure)]


def _same_test(case: Nonconformance) -> Q:
    failed = LabInvestigation.objects.filter(
        characteristic__in=case.lab_investigations.values("characteristic")
    )
    return Q(pk__in=failed.values("nonconformance"))


RELEASE_RULES = [
    ReleaseCondition(
        _("A complete, reviewed card for each stage"), _cards, _all_reviewed, 10, is_adverse=False
    ),
    ReleaseCondition(_("No result failed, undetermined or unassessed"), _results, _nothing_against, 20),
    OriginRules(
        Nonconformance.Origin.OUT_OF_SPECIFICATION, _open_matters, _against_no_impact, _analysts, _same_test
    ),
]
