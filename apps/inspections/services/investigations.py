"""The investigation of an out-of-specification result: Phase I in the laboratory, then Phase II."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

from django.core.files import File
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from apps.capa.services.batches import hold_batches
from apps.capa.services.changes import require_text
from apps.capa.services.closing import close_as_invalidated
from apps.inspections import checklist
from apps.inspections.authorship import authors_behind
from apps.inspections.judging.criteria import Criteria
from apps.inspections.judging.verdicts import FAIL, PASS, UNDETERMINED
from apps.inspections.models import Addendum, Assessment, LabInvestigation, Result
from apps.inspections.samples.kinds import impact_of
from apps.inspections.services.cards import judge_again, record_assessment
from apps.inspections.worksheets.entries import Determination
from apps.inspections.worksheets.line import Line
from apps.inspections.worksheets.loading import read_sheet
from apps.inspections.worksheets.worksheet import Worksheet
from apps.products.models import Characteristic
from frame.assignments.due_dates import lapse_extension
from frame.evidence.services import attach_file
from frame.phrases import Phrase, outcomes
from frame.records.acting import save, service
from frame.records.models import User
from frame.records.refusals import Refused
from frame.records.roles import Role
from frame.records.signing import Proof, refuse_own_work, sign
from frame.workflow.conditions import Obstacle, shared
from frame.workflow.steps import step_named

Status = LabInvestigation.Status
INVALIDATED = Phrase("oos.invalidated", _("Result invalidated"))
MISTYPED = Phrase("oos.mistyped", _("Result invalidated as a typing mistake"))
PLANNED = Phrase("oos.retests_planned", _("Retest plan approved"))
CONCLUDED = _("OOS investigation concluded")
CONCLUSIONS = outcomes(
    "oos.concluded", CONCLUDED, [(each, each.label) for each in (Status.CONFIRMED, Status.INCONCLUSIVE)]
)
LAST_SIGNER = _("You are the only one in QA who can sign this investigation. Let someone else write this.")


def situation(investigation: LabInvestigation) -> tuple[Worksheet, Line, Determination]:
    sheet = read_sheet(investigation.card)
    line = sheet.lines[investigation.characteristic_id]
    return sheet, line, line.determinations[investigation.determination - 1]


situation_of = shared(situation)
"""For its conditions and panels. A service reads the card again."""


def analysts_of(investigation: LabInvestigation) -> list[User]:
    """Return the authors of every result of its test, and of the tests from which that is calculated."""
    sheet, line, _failed = situation_of(investigation)
    return authors_behind(sheet, {entry.id for entry in line.entries})


def is_last_signer(investigation: LabInvestigation, user: User) -> bool:
    """Say whether nobody could accept the laboratory checks any more, once `user` had written in them."""
    step = step_named(LabInvestigation, "begin-phase-two")
    if not step.admits(user):
        return False
    return set(step.people()) - _writers_of(investigation) - set(analysts_of(investigation)) == {user}


def _writers_of(investigation: LabInvestigation) -> set[User | None]:
    later = investigation.addenda.exclude(laboratory_cause="").select_related("author")
    return {*investigation.authors.all(), investigation.investigator, *(each.author for each in later)}


@service()
def record_findings(
    user: User, investigation: LabInvestigation, *, findings: str, laboratory_cause: str = "", **answers: str
) -> LabInvestigation:
    require_text(findings=findings)
    lines = checklist.filled_in(investigation, answers, must_be_whole=not laboratory_cause.strip())
    written = (investigation.findings, investigation.laboratory_cause)
    if [text.split() for text in written] == [
        findings.split(),
        laboratory_cause.split(),
    ] and lines == investigation.checklist:
        return investigation
    investigation.authors.add(user, investigation.investigator or user)
    investigation.owner = investigation.owner or user
    return save(
        investigation,
        findings=findings,
        laboratory_cause=laboratory_cause.strip(),
        checklist=lines,
        investigator=user,
    )


@service()
def add_addendum(
    user: User, investigation: LabInvestigation, *, text: str, laboratory_cause: str = ""
) -> LabInvestigation:
    """Add to the checks that Phase II was signed on. With a laboratory cause, QA can still invalidate the result."""
    require_text(text=text)
    if laboratory_cause.strip() and is_last_signer(investigation, user):
        raise Refused(LAST_SIGNER)
    save(
        Addendum(
            investigation=investigation, text=text, laboratory_cause=laboratory_cause.strip(), author=user
        )
    )
    return investigation


@service()
def invalidate_result(
    user: User,
    investigation: LabInvestigation,
    *,
    reason: str,
    proof: Proof,
    also: Sequence[Characteristic] = (),
    on: date | None = None,
) -> LabInvestigation:
    """Set the determination aside for its laboratory cause, with those of the tests in `also`.

    Any other failure that is one of these, or was calculated from one, ends under the same signature,
    unless the signer wrote its checks.
    """
    require_text(reason=reason)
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
    spoiled[line] = failed
    for other in sheet.lines.values():
        run = _alongside(failed, line, other) if other.criteria.formula and other is not line else None
        inputs = [source for source in sheet.sources_of(other) if source in spoiled]
        is_from_them = (
            any(spoiled[source] is _alongside(run, other, source) for source in inputs) if run else False
        )
        if run and is_from_them and run.investigation and not run.investigation.is_locked:
            spoiled[other] = run
    ids = {
        run: [entry.id for entry in each.entries if entry.determination is run]
        for each, run in spoiled.items()
    }
    refuse_own_work(user, *authors_behind(sheet, [pk for some in ids.values() for pk in some]))
    later = investigation.addenda.order_by("pk").values_list("laboratory_cause", flat=True)
    cause = "\n".join(filter(None, later))
    for run, own in list(ids.items()):
        alike = None if run is failed else run.investigation
        if alike and not alike.is_locked and user not in _writers_of(alike):
            alike.invalidated.set(own)
            _add_cause(alike, f"{investigation}: {cause or investigation.laboratory_cause}")
            _end(user, alike, Status.INVALIDATED, reason, INVALIDATED, proof, on)
            del ids[run]
    _add_cause(investigation, cause)
    invalid = [pk for some in ids.values() for pk in some]
    return _invalidate(user, investigation, invalid, reason, INVALIDATED, proof, on)


def _add_cause(investigation: LabInvestigation, cause: str) -> None:
    """Keep the cause on record, since Phase II may have been signed on it."""
    investigation.laboratory_cause = "\n".join(filter(None, [investigation.laboratory_cause, cause]))


def _alongside(failed: Determination, line: Line, other: Line) -> Determination | None:
    """Return the other test's determination that goes with the failed one: the same retest, or the reported one."""
    if line.plan and other.plan is line.plan and failed in line.retests(line.plan):
        return dict(zip(line.retests(line.plan), other.retests(line.plan), strict=False)).get(failed)
    return other.chosen


@service()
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
    require_text(evidence=evidence)
    _sheet, line, failed = situation(investigation)
    mistyped = [entry.id for entry in line.entries if entry.determination is failed and entry.is_superseded]
    if file:
        attach_file(user, investigation, file=file)
    investigation.is_typing_mistake = True
    _add_cause(investigation, _("Typing mistake. %(evidence)s") % {"evidence": evidence})
    return _invalidate(user, investigation, mistyped, evidence, MISTYPED, proof, on)


def against_a_typing_mistake(investigation: LabInvestigation) -> Iterator[Obstacle]:
    sheet, line, failed = situation_of(investigation)
    entries = [entry for source in sheet.sources_of(line) for entry in source.entries]
    was_replaced = any(entry.corrects for entry in failed.current.values())
    if not was_replaced or not any(entry.corrects and not entry.is_calculated for entry in entries):
        yield Obstacle(_("The analyst must first correct the value, with a reason."))
        return
    # By the limit that it failed, too: a wider one since then must not be what clears it.
    counting = line.criteria.counting
    then = Criteria(investigation.characteristic, investigation.limit, counting.lot if counting else None)
    values = {number: then.reread(entry.text, then.unit) for number, entry in failed.current.items()}
    if FAIL in (failed.judgement.verdict, then.judge(values).verdict):
        yield Obstacle(_("The corrected result fails too, so a typing mistake does not explain the failure."))


def _invalidate(
    user: User,
    investigation: LabInvestigation,
    ids: list[int],
    reason: str,
    meaning: Any,
    proof: Proof,
    on: date | None,
) -> LabInvestigation:
    investigation.invalidated.set(ids)
    _end(user, investigation, Status.INVALIDATED, reason, meaning, proof, on)
    subject, case = investigation.card.subject, investigation.nonconformance
    judge_again(user, subject)
    case.lock()
    # One that others have begun to work on is theirs to finish.
    is_untouched = case.status in (case.Status.REPORTED, case.Status.ASSESSED)
    if is_untouched and not case.lab_investigations.exclude(status=Status.INVALIDATED).exists():
        close_as_invalidated(
            user,
            case,
            batches=impact_of(subject).batches,
            reason=f"{investigation}: {reason}",
            proof=proof,
            on=on,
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
    lapse_extension(investigation)


@service()
def begin_phase_two(user: User, investigation: LabInvestigation, *, reason: str = "") -> LabInvestigation:
    if investigation.laboratory_cause and not reason.strip():
        raise Refused({"reason": _("A laboratory cause is recorded. Say why it is not accepted.")})
    return investigation


@service()
def plan_retests(
    user: User, investigation: LabInvestigation, *, retests_planned: int, retest_plan: str, proof: Proof
) -> LabInvestigation:
    require_text(retest_plan=retest_plan)
    save(investigation, retests_planned=retests_planned, retest_plan=retest_plan)
    sign(user, investigation, PLANNED, proof, retest_plan)
    return investigation


def earlier_plans(investigation: LabInvestigation) -> Iterator[Obstacle]:
    """A test has one retest plan, so that it cannot be repeated until it passes."""
    sheet, line, _failed = situation_of(investigation)
    plans = [failure for failure in line.failures if failure.retests_planned]
    for plan in (plans or [source.plan for source in sheet.sources_of(line) if source.plan])[:1]:
        yield Obstacle(_("%(plan)s has fixed the number of retests already.") % {"plan": plan})


def awaited_retests(investigation: LabInvestigation) -> Iterator[Obstacle]:
    """Say which planned retests have yet to pass. One that has failed leaves nothing to wait for.

    Until then only "confirmed" could be signed, which nothing would show to be true.
    """
    if not investigation.retests_planned:
        return
    retests = situation_of(investigation)[1].retests(investigation)
    if any(run.has_failure for run in retests):
        return
    complete = [run for run in retests if run.judgement.is_complete]
    if (count := investigation.retests_planned - len(complete)) > 0:
        text = ngettext(
            "Enter %(count)d more planned retest.", "Enter %(count)d more planned retests.", count
        )
        yield Obstacle(text % {"count": count}, who=Role.ANALYST.label)
    if any(run.judgement.verdict == UNDETERMINED for run in complete):
        advice = _("A retest is undetermined. Correct it, or have a queried value confirmed.")
        yield Obstacle(advice, investigation.card, Role.ANALYST.label)


@service()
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
        _end(user, each, outcome, reason, CONCLUSIONS[outcome], proof, on)
    judge_again(user, investigation.card.subject)
    return investigation


@service()
def reopen(user: User, investigation: LabInvestigation, *, reason: str) -> LabInvestigation:
    """Take an inconclusive investigation back to Phase II, as when it was concluded before any retest."""
    require_text(reason=reason)
    case, subject = investigation.nonconformance, investigation.card.subject
    hold_batches(user, [(case, batch) for batch in impact_of(subject).batches])
    save(investigation, status=Status.PHASE_2, conclusion="", concluded_on=None)
    judge_again(user, subject)
    return investigation
