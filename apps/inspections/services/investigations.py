"""The investigation of an out-of-specification result: Phase I in the laboratory, then Phase II."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from django.core.files import File
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.capa.services.batches import hold_batches
from apps.capa.services.changes import require_text
from apps.capa.services.closing import close_as_invalidated
from apps.inspections.judging.criteria import Criteria
from apps.inspections.judging.verdicts import FAIL, PASS
from apps.inspections.models import Addendum, Assessment, LabInvestigation, Result
from apps.inspections.services.cards import authors_of, judge_again, record_assessment
from apps.inspections.worksheets.entries import Determination, Entry
from apps.inspections.worksheets.line import Line
from apps.inspections.worksheets.loading import read_sheet
from apps.inspections.worksheets.worksheet import Worksheet
from apps.products.models import Characteristic
from frame.evidence.services import attach_file
from frame.records.acting import save, service
from frame.records.models import User
from frame.records.refusals import Refused
from frame.records.roles import Role
from frame.records.signing import Proof, refuse_if_locked, refuse_own_work, sign

Status = LabInvestigation.Status
NO_LABORATORY_CAUSE = _("No laboratory cause found: Phase II begins")
PLANNED = _("Retest plan approved")
INVALIDATED = _("Result invalidated")
MISTYPED = _("Result invalidated as a typing mistake")
CONCLUDED = _("OOS investigation concluded")
REOPENED = _("OOS investigation reopened")


def situation(investigation: LabInvestigation) -> tuple[Worksheet, Line, Determination]:
    sheet = read_sheet(investigation.card)
    line = sheet.lines[investigation.characteristic_id]
    return sheet, line, line.determinations[investigation.determination - 1]


def results_behind(investigation: LabInvestigation) -> QuerySet[Result]:
    """Return every result of its test, and of the tests from which that is calculated."""
    sheet, line, _failed = situation(investigation)
    tests = [source.criteria.characteristic_id for source in sheet.sources_of(line)]
    return investigation.card.results.filter(characteristic__in=tests)


def _may_sign(user: User, investigation: LabInvestigation) -> None:
    refuse_if_locked(investigation)
    refuse_own_work(user, *authors_of(results_behind(investigation)))


def writers_of(investigation: LabInvestigation) -> set[User]:
    """Return who wrote any of the laboratory checks, or a later cause. None of them may accept those."""
    later = investigation.addenda.exclude(laboratory_cause="").select_related("author")
    writers = {*investigation.authors.all(), investigation.investigator, *(each.author for each in later)}
    return {user for user in writers if user}


def _leave_a_signer(user: User, investigation: LabInvestigation) -> None:
    barred = {*writers_of(investigation), *authors_of(results_behind(investigation))}
    if set(User.holding(Role.QA)) - barred == {user}:
        raise Refused(
            _("You are the only one in QA who can sign this investigation. Let someone else write this.")
        )


@service(Role.ANALYST, Role.QA)
def record_findings(
    user: User, investigation: LabInvestigation, *, findings: str, laboratory_cause: str = ""
) -> LabInvestigation:
    refuse_if_locked(investigation)
    if investigation.status != Status.PHASE_1:
        raise Refused(_("Phase II was signed on these checks, so they are locked. Add an addendum."))
    require_text(findings=findings)
    written = (investigation.findings, investigation.laboratory_cause)
    if [text.split() for text in written] == [findings.split(), laboratory_cause.split()]:
        return investigation
    _leave_a_signer(user, investigation)
    investigation.authors.add(user, *writers_of(investigation))
    return save(
        investigation, findings=findings, laboratory_cause=laboratory_cause.strip(), investigator=user
    )


@service(Role.ANALYST, Role.QA)
def add_addendum(
    user: User, investigation: LabInvestigation, *, text: str, laboratory_cause: str = ""
) -> LabInvestigation:
    """Add to the checks that Phase II was signed on. With a laboratory cause, QA can still invalidate the result."""
    _require_phase_two(investigation)
    require_text(text=text)
    if laboratory_cause.strip():
        _leave_a_signer(user, investigation)
    save(
        Addendum(
            investigation=investigation, text=text, laboratory_cause=laboratory_cause.strip(), author=user
        )
    )
    return investigation


def causes_of(investigation: LabInvestigation) -> list[str]:
    """Return the laboratory causes on record: that of Phase I, then those of the addenda."""
    later = investigation.addenda.order_by("pk").values_list("laboratory_cause", flat=True)
    return list(filter(None, [investigation.laboratory_cause, *later]))


@service(Role.QA)
def invalidate_result(
    user: User,
    investigation: LabInvestigation,
    *,
    reason: str,
    proof: Proof,
    also: Sequence[Characteristic] = (),
    on: date | None = None,
) -> LabInvestigation:
    """Set the determination aside for its documented laboratory cause, with those of the tests in `also`."""
    _may_sign(user, investigation)
    require_text(reason=reason)
    if not (causes := causes_of(investigation)):
        raise Refused(_("Only a documented laboratory cause invalidates a result. Record it first."))
    refuse_own_work(user, *writers_of(investigation))
    sheet, line, failed = situation(investigation)
    others = [other for test in also if (other := sheet.lines.get(test.pk)) and not other.criteria.formula]
    spoiled = {
        other: run for other in others if other is not line and (run := _alongside(failed, line, other))
    }
    still_fails = failed in line.valid and failed.judgement.verdict == FAIL
    if (
        failed.current[min(failed.current)].is_calculated
        and still_fails
        and not spoiled.keys() & sheet.sources_of(line)
    ):
        raise Refused({"also": _("This result is calculated. Name the input that the cause spoiled.")})
    entries = [entry for other in sheet.lines.values() for entry in other.entries]
    invalid = [entry for entry in entries if entry.determination in (failed, *spoiled.values())]
    refuse_own_work(user, *authors_of(Result.objects.filter(pk__in=[entry.id for entry in invalid])))
    investigation.laboratory_cause = "\n".join(causes)
    return _invalidate(user, investigation, invalid, reason, INVALIDATED, proof, on)


def _alongside(failed: Determination, line: Line, other: Line) -> Determination | None:
    """Return the other test's determination that goes with the failed one: the same retest, or the reported one."""
    if line.plan and other.plan is line.plan and failed in line.retests(line.plan):
        return dict(zip(line.retests(line.plan), other.retests(line.plan), strict=False)).get(failed)
    return other.chosen


@service(Role.QA)
def accept_typing_mistake(
    user: User,
    investigation: LabInvestigation,
    *,
    evidence: str,
    proof: Proof,
    file: "File[Any] | None" = None,
    on: date | None = None,
) -> LabInvestigation:
    """The short Phase I: the value was corrected from its source, and no longer fails."""
    _may_sign(user, investigation)
    require_text(evidence=evidence)
    sheet, line, failed = situation(investigation)
    mistyped = [entry for entry in line.entries if entry.determination is failed and entry.is_superseded]
    if not mistyped or not any(_was_corrected(source) for source in sheet.sources_of(line)):
        raise Refused(_("The analyst must first correct the value, with a reason."))
    # By the limit that it failed, too: a wider one since then must not be what clears it.
    then = Criteria(investigation.characteristic, investigation.limit)
    values = {number: then.reread(entry.text, then.unit) for number, entry in failed.current.items()}
    if FAIL in (failed.judgement.verdict, then.judge(values).verdict):
        raise Refused(_("The corrected result fails too, so a typing mistake does not explain the failure."))
    if file:
        attach_file(user, investigation, file=file)
    investigation.is_typing_mistake = True
    cause = _("Typing mistake. %(evidence)s") % {"evidence": evidence}
    investigation.laboratory_cause = "\n".join(filter(None, [investigation.laboratory_cause, cause]))
    return _invalidate(user, investigation, mistyped, evidence, MISTYPED, proof, on)


def _was_corrected(line: Line) -> bool:
    return any(entry.corrects and not entry.is_calculated for entry in line.entries)


def _invalidate(
    user: User,
    investigation: LabInvestigation,
    entries: list[Entry],
    reason: str,
    meaning: Any,
    proof: Proof,
    on: date | None,
) -> LabInvestigation:
    investigation.invalidated.set([entry.id for entry in entries])
    _end(user, investigation, Status.INVALIDATED, reason, meaning, proof, on)
    batch, case = investigation.card.batch, investigation.nonconformance
    judge_again(user, batch)
    case.lock()
    # One that others have begun to work on is theirs to finish.
    is_untouched = case.status in (case.Status.REPORTED, case.Status.ASSESSED)
    if is_untouched and not case.lab_investigations.exclude(status=Status.INVALIDATED).exists():
        close_as_invalidated(
            user, case, batches=[batch], reason=f"{investigation}: {reason}", proof=proof, on=on
        )
    return investigation


def _end(
    user: User,
    investigation: LabInvestigation,
    status: str,
    reason: str,
    meaning: Any,
    proof: Proof,
    on: date | None,
) -> None:
    save(investigation, status=status, conclusion=reason, concluded_on=on or timezone.localdate())
    sign(user, investigation, meaning, proof, reason)


@service(Role.QA)
def begin_phase_two(
    user: User, investigation: LabInvestigation, *, proof: Proof, reason: str = ""
) -> LabInvestigation:
    _may_sign(user, investigation)
    if investigation.status != Status.PHASE_1:
        raise Refused(_("Phase II has begun already."))
    if not investigation.findings:
        raise Refused(_("Record the laboratory checks first. Phase I cannot be skipped."))
    refuse_own_work(user, *writers_of(investigation))
    if investigation.laboratory_cause and not reason.strip():
        raise Refused({"reason": _("A laboratory cause is recorded. Say why it is not accepted.")})
    save(investigation, status=Status.PHASE_2)
    sign(user, investigation, NO_LABORATORY_CAUSE, proof, reason)
    return investigation


def _require_phase_two(investigation: LabInvestigation) -> None:
    if investigation.status != Status.PHASE_2:
        raise Refused(_("This belongs to Phase II. Finish Phase I first."))


@service(Role.QA)
def plan_retests(
    user: User, investigation: LabInvestigation, *, retests_planned: int, retest_plan: str, proof: Proof
) -> LabInvestigation:
    """Fix the number of retests. A test has one plan, so that it cannot be repeated until it passes."""
    _may_sign(user, investigation)
    _require_phase_two(investigation)
    require_text(retest_plan=retest_plan)
    sheet, line, _failed = situation(investigation)
    plans = [failure for failure in line.failures if failure.retests_planned]
    if plans := plans or [source.plan for source in sheet.sources_of(line) if source.plan]:
        raise Refused(_("%(plan)s has fixed the number of retests already.") % {"plan": plans[0]})
    save(investigation, retests_planned=retests_planned, retest_plan=retest_plan)
    sign(user, investigation, PLANNED, proof, retest_plan)
    return investigation


@service(Role.QA)
def conclude(
    user: User,
    investigation: LabInvestigation,
    *,
    outcome: str,
    reason: str,
    proof: Proof,
    designated: Result | None = None,
    on: date | None = None,
) -> LabInvestigation:
    """End Phase II as confirmed, or as inconclusive with, if QA so chooses, a retest as the reportable result."""
    _may_sign(user, investigation)
    _require_phase_two(investigation)
    require_text(reason=reason)
    _sheet, line, _failed = situation(investigation)
    retests = line.retests(investigation)
    if outcome == Status.INCONCLUSIVE:
        passed = sum(retest.judgement.verdict == PASS for retest in retests)
        if passed < (investigation.retests_planned or 0):
            counts = {"passed": passed, "planned": investigation.retests_planned}
            cause = _("Inconclusive needs every planned retest to pass, and %(passed)d of %(planned)d have.")
            raise Refused({"outcome": cause % counts})
    elif outcome != Status.CONFIRMED:
        raise Refused({"outcome": _("It ends as confirmed or as inconclusive.")})
    if designated:
        if outcome == Status.CONFIRMED or designated.plan_id != investigation.pk:
            raise Refused(
                {"designated": _("Only a planned retest can be reported, and not for a confirmed failure.")}
            )
        record_assessment(
            user, investigation.card, Assessment.Kind.ASSESSED, reason, proof, set(), designated
        )
    # Retests that failed are what confirms it, and need no phases of their own.
    alike = [run.investigation for run in retests if run.investigation and not run.investigation.is_locked]
    for each in [investigation, *(alike if outcome == Status.CONFIRMED else [])]:
        _end(user, each, outcome, reason, f"{CONCLUDED}: {Status(outcome).label}", proof, on)
    judge_again(user, investigation.card.batch)
    return investigation


@service(Role.QA)
def reopen(user: User, investigation: LabInvestigation, *, reason: str, proof: Proof) -> LabInvestigation:
    """Take an inconclusive investigation back to Phase II, as when it was concluded before any retest."""
    if investigation.status != Status.INCONCLUSIVE:
        raise Refused(_("Only an inconclusive investigation can be reopened."))
    require_text(reason=reason)
    refuse_own_work(user, *authors_of(results_behind(investigation)))
    case, batch = investigation.nonconformance, investigation.card.batch
    case.lock()
    if not case.is_open:
        raise Refused(_("Reopen %(case)s first.") % {"case": case})
    if (latest := situation(investigation)[2].investigation) != investigation:
        raise Refused(_("%(latest)s has taken its place.") % {"latest": latest})
    hold_batches(user, [(case, batch)])
    save(investigation, status=Status.PHASE_2, conclusion="", concluded_on=None)
    sign(user, investigation, REOPENED, proof, reason)
    judge_again(user, batch)
    return investigation
