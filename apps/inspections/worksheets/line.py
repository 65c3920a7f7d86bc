"""A line of a card, which is one test: where each value belongs, what has failed, and what is reported."""

from datetime import datetime
from typing import NamedTuple

from apps.inspections.judging.criteria import Criteria
from apps.inspections.judging.judgement import Judgement
from apps.inspections.judging.plausibility import query
from apps.inspections.judging.verdicts import FAIL, PASS, UNDETERMINED
from apps.inspections.models import LabInvestigation
from apps.inspections.worksheets.entries import (
    ASSESSED,
    CONFIRMED,
    EXTRA,
    PLANNED,
    RETEST,
    Determination,
    Entry,
)

Status = LabInvestigation.Status


class Reportable(NamedTuple):
    limit_id: int | None
    text: str
    note: str
    verdict: str
    number: float | None
    measured_at: datetime
    is_beyond_alert: bool


class Line:
    __slots__ = (
        "awaits_inputs",
        "criteria",
        "determinations",
        "entries",
        "has_query",
        "investigations",
        "made_at",
        "plan",
        "unjudged",
    )

    def __init__(self, criteria: Criteria, made_at: datetime | None) -> None:
        self.criteria, self.made_at = criteria, made_at
        self.entries: list[Entry] = []
        self.unjudged: list[Entry] = []
        self.determinations: list[Determination] = []
        self.investigations: list[LabInvestigation] = []
        self.plan: LabInvestigation | None = None
        """The open investigation whose retest plan calls for this test."""
        self.awaits_inputs = self.has_query = False

    # Where a value belongs

    def add(self, entry: Entry, replicate: int | None = None) -> None:
        """Take a new value: as one that is planned, else as a retest that is planned, else as an extra."""
        slot = self.criteria.slot(replicate)
        may_be_first = slot == replicate
        if not self.determinations and may_be_first:
            return self.put(entry, self.begin(PLANNED), slot or 1)
        first, retests = self.first, self.retests(self.plan) if self.plan else []
        candidates = [run for run in retests if run.vacancies and not run.has_failure] + retests[-1:]
        # Once a failure is being retested, its own missing replicates are no longer wanted.
        is_retested = first and first.has_failure and (self.plan or entry.retest_of)
        if first and may_be_first and not is_retested and (first.vacancies or not retests):
            candidates.insert(0, first)
        is_wanted = (first is None and may_be_first) or self.retests_left > 0
        if not is_wanted:
            candidates += [last for last in self.valid[-1:] if last.purpose == EXTRA]
        for determination in candidates:
            if place := determination.place_for(slot):
                return self.put(entry, determination, place)
        purpose = EXTRA if not is_wanted else PLANNED if first is None and may_be_first else RETEST
        return self.put(
            entry, self.begin(purpose, self.plan.pk if self.plan and purpose == RETEST else None), slot or 1
        )

    def wanted(self) -> tuple[list[int], int]:
        """Return the replicates to enter next, and the number of their retest, or 0."""
        first, fresh = self.first, list(range(1, self.criteria.sizes[0] + 1))
        if self.criteria.formula or not self.criteria.limit:
            return [], 0
        if first is None or not self.plan or (first.vacancies and not first.has_failure):
            return first.still_wanted if first else fresh, 0
        retests = self.retests(self.plan)
        for number, retest in enumerate(retests, 1):
            if retest.vacancies and not retest.has_failure:
                return retest.vacancies, number
        return (fresh, len(retests) + 1) if self.retests_left else ([], 0)

    def begin(self, purpose: str, plan_id: int | None = None) -> Determination:
        earlier = self.determinations
        ordinal = 1 + sum(run.purpose == purpose for run in earlier) if earlier else 1
        earlier.append(Determination(self.criteria, len(earlier) + 1, purpose, plan_id, ordinal))
        return earlier[-1]

    def put(self, entry: Entry, determination: Determination, replicate: int) -> None:
        """Put a new value in its place. One that is there already is corrected by it."""
        entry.replicate = replicate
        if determination.current.get(replicate) in self.unjudged:
            self.judge()  # A failure is noted even if its correction comes with it.
        self.take(entry, determination)
        self.unjudged.append(entry)

    def take(self, entry: Entry, determination: Determination) -> None:
        """Put a value, new or stored, at its replicate."""
        if (limit := self.criteria.limit) and CONFIRMED not in entry.assessments:
            # The dates of history are the other system's, and those of a calculated value are its inputs'.
            made_at = None if entry.source_system or entry.is_calculated else self.made_at
            entry.query = query(limit, entry.value, entry.measured_at, made_at)
            if entry.query:
                self.has_query = True
        determination.put(entry)
        self.entries.append(entry)

    # What has failed

    def judge(self) -> None:
        """Give new values their verdicts, and start an investigation of each failure that has none."""
        criteria, failing_anew = self.criteria, set()
        for entry in self.unjudged:
            entry.limit_id = criteria.limit_id
            run = entry.determination
            if criteria.is_single and len(run.current) == entry.replicate == 1:
                entry.verdict, entry.reported = run.judgement[:2]
            else:
                entry.reported, verdict = criteria.judge_value(entry.value)
                entry.verdict = run.judgement.verdict if criteria.is_staged else verdict
                if entry.query and entry.verdict == PASS:
                    entry.verdict = UNDETERMINED
            is_new_value = not entry.corrects or entry.corrects.text != entry.text
            if entry.verdict == FAIL and is_new_value and not entry.source_system:
                failing_anew.add(run)
        self.unjudged = []
        for determination in self.determinations:
            has_failed = determination.judgement.verdict == FAIL and determination in self.valid
            if has_failed and _needs_investigation(determination, failing_anew):
                determination.investigation = LabInvestigation(
                    characteristic=criteria.characteristic,
                    limit=criteria.limit,
                    determination=determination.number,
                    reported=str(determination.judgement),
                )
                self.investigations.append(determination.investigation)

    @property
    def failures(self) -> list[LabInvestigation]:
        """Failures stand until they are invalidated, whatever is corrected, retested or pinned anew."""
        return [investigation for investigation in self.investigations if investigation.stands]

    @property
    def valid(self) -> list[Determination]:
        if self.awaits_inputs:
            return []
        return [determination for determination in self.determinations if not determination.is_void]

    def retests(self, plan: LabInvestigation) -> list[Determination]:
        return [retest for retest in self.determinations if retest.plan_id == plan.pk and not retest.is_void]

    @property
    def retests_left(self) -> int:
        """How many planned retests have not been begun."""
        return (self.plan.retests_planned or 0) - len(self.retests(self.plan)) if self.plan else 0

    @property
    def unassessed(self) -> list[Entry]:
        """Values that are out of trend or that no plan called for, and that QA has yet to assess."""
        criteria, runs = self.criteria, self.determinations
        if (
            len(self.entries) == 1 == self.entries[0].replicate
            and runs[0].purpose == PLANNED
            and criteria.limit_id
            and not criteria.has_alert
        ):
            return []  # The usual case, answered quickly for a request of thousands.
        return [
            entry
            for determination in self.valid
            for entry in determination.current.values()
            if (determination.judgement.is_out_of_trend or self.is_extra(entry))
            and not (entry.source_system or ASSESSED in entry.assessments)
        ]

    def is_extra(self, entry: Entry) -> bool:
        run = entry.determination
        is_uncalled = entry.replicate > run.judgement.size if self.criteria.limit else entry.limit_id is None
        return is_uncalled or run.purpose == EXTRA

    @property
    def queried(self) -> list[Entry]:
        return [entry for run in self.valid for entry in run.queried]

    # What is reported

    @property
    def first(self) -> Determination | None:
        for determination in self.determinations:
            if determination.purpose != EXTRA and not determination.is_void:
                return determination
        return None

    @property
    def may_be_designated(self) -> list[Determination]:
        """A test that needs its next stage must have it: no other determination can stand in."""
        first = self.first
        if first and not first.judgement.is_complete and first.judgement.verdict != FAIL:
            return []
        passing = [run for run in self.valid if run.judgement.verdict == PASS and not run.has_failure]
        # Beside a failure, an unplanned pass must never become the reported result.
        return [run for run in passing if run.purpose != EXTRA] if self.failures else passing

    @property
    def designated(self) -> Determination | None:
        """The determination that QA designated last, as long as it still may be."""
        if len(self.determinations) < 2:
            return None
        latest = max(self.entries, key=lambda entry: entry.designation)
        return (
            latest.determination
            if latest.designation and latest.determination in self.may_be_designated
            else None
        )

    @property
    def chosen(self) -> Determination | None:
        if self.awaits_inputs:
            return None
        return (len(self.determinations) > 1 and self.designated) or self.first

    @property
    def is_complete(self) -> bool:
        chosen = self.chosen
        return chosen is not None and chosen.judgement.is_complete

    def reportable(self) -> Reportable | None:
        chosen, failures = self.chosen, self.investigations and self.failures
        is_set_aside = bool(failures) and all(failure.status == Status.INCONCLUSIVE for failure in failures)
        if is_set_aside and chosen and self.designated:
            notes = [chosen.judgement.note, *(_mention(failure) for failure in failures)]
            return self._report(chosen, chosen.judgement._replace(note="; ".join(filter(None, notes))))
        if failures:
            failure = min(failures, key=lambda failure: failure.status == Status.INCONCLUSIVE)
            failed = self.determinations[failure.determination - 1]
            if failed.judgement.verdict == FAIL:
                return self._report(failed, failed.judgement)
            return self._report(failed, Judgement(FAIL, failure.reported))._replace(limit_id=failure.limit_id)
        if len(self.determinations) > 1:
            # History has no investigations, and its failures count all the same.
            chosen = next((run for run in self.valid if run.judgement.verdict == FAIL), chosen)
        return self._report(chosen, chosen.judgement) if chosen else None

    def _report(self, determination: Determination, judgement: Judgement) -> Reportable:
        verdict, text, note, number, _size, _is_complete, is_beyond_alert = judgement
        limit_id = self.criteria.limit_id
        trend = None if number is None else float(number)
        return Reportable(limit_id, text, note, verdict, trend, determination.measured_at, is_beyond_alert)


def _needs_investigation(determination: Determination, failing_anew: set[Determination]) -> bool:
    earlier = determination.investigation
    if earlier and determination.has_failure:
        return earlier.is_locked and determination in failing_anew
    return any(not entry.source_system for entry in determination.current.values())


def _mention(failure: LabInvestigation) -> str:
    return f"{failure.number}, {failure.get_status_display().lower()}: {failure.reported}"
