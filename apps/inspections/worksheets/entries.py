"""Results in memory, grouped into the determinations that they belong to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter

from django.utils.translation import gettext as _

from apps.inspections.judging.criteria import Criteria
from apps.inspections.judging.judgement import Judgement
from apps.inspections.judging.plausibility import why_undetermined
from apps.inspections.judging.values import Value
from apps.inspections.judging.verdicts import FAIL, UNDETERMINED
from apps.inspections.models import Assessment, LabInvestigation, Result

PLANNED, RETEST, EXTRA = Result.Purpose.values
ASSESSED, CONFIRMED, WITHDRAWN, REVIEWED = Assessment.Kind.values
_MEASURED_AT = attrgetter("measured_at")


@dataclass(slots=True, eq=False)
class Entry:
    """A `Result`, light enough to handle thousands in one request. A new one has no id yet."""

    text: str
    value: Value
    measured_at: datetime
    sender_id: int
    external_id: str = ""
    source_system: str = ""
    sample: str = ""
    method: str = ""
    analyst: str = ""
    equipment: str = ""
    reason: str = ""
    is_calculated: bool = False
    id: int = 0
    revision: int = 0
    replicate: int = 1
    reported: str = ""
    verdict: str = ""
    limit_id: int | None = None
    nonconformance: str | None = None
    is_invalidated: bool = False
    entered_at: datetime | None = None
    assessments: Sequence[str] = ()
    """The kinds of assessment that were signed for it."""
    designation: int = 0
    """The id of the latest assessment that designated it."""
    corrects: "Entry | None" = None
    retest_of: "Entry | None" = None
    is_superseded: bool = False
    query: str = ""
    """What cannot be true of it, unless a second person has confirmed it."""
    determination: "Determination" = field(init=False, repr=False)


@dataclass(slots=True, eq=False)
class Determination:
    """One run of a test. Values of different determinations are never averaged."""

    criteria: Criteria
    number: int
    purpose: str = PLANNED
    plan_id: int | None = None
    ordinal: int = 1
    """Its number among those of the same purpose, so that the first retest is no. 1."""
    current: dict[int, Entry] = field(default_factory=dict)
    """By replicate, without those that were corrected."""
    is_void: bool = False
    investigation: LabInvestigation | None = None
    """The latest one of its failure."""
    _judgement: Judgement | None = None
    _query_of_inputs: str = ""

    def __str__(self) -> str:
        return _("%(purpose)s, no. %(number)d") % {
            "purpose": Result.Purpose(self.purpose).label,
            "number": self.ordinal,
        }

    def put(self, entry: Entry) -> None:
        if earlier := self.current.get(entry.replicate):
            earlier.is_superseded, entry.corrects = True, earlier
        entry.determination, self.current[entry.replicate], self._judgement = self, entry, None

    @property
    def judgement(self) -> Judgement:
        if self._judgement is None:
            values, queries = {}, []
            for replicate, entry in self.current.items():
                values[replicate] = entry.value
                if entry.query:
                    queries.append(entry.query)
            judgement = self.criteria.judge(values)
            if (queries or self._query_of_inputs) and judgement.verdict != FAIL:
                note = "; ".join(
                    dict.fromkeys(filter(None, [judgement.note, *queries, self._query_of_inputs]))
                )
                judgement = judgement._replace(
                    verdict=UNDETERMINED, note=note, number=None, is_out_of_trend=False
                )
            elif judgement.verdict == UNDETERMINED and judgement.is_complete and self.criteria.limit:
                reasons = (why_undetermined(self.criteria, entry.value) for entry in self.current.values())
                judgement = judgement._replace(
                    note="; ".join(dict.fromkeys(filter(None, [judgement.note, *reasons])))
                )
            self._judgement = judgement
        return self._judgement

    @property
    def queried(self) -> list[Entry]:
        """The values that keep it from passing because they cannot be true. A failure stands regardless."""
        return [entry for entry in self.current.values() if entry.query and self.judgement.verdict != FAIL]

    def doubt_inputs(self) -> None:
        """A calculated value is no surer than what it is calculated from."""
        self._query_of_inputs, self._judgement = _("calculated from a queried value"), None

    @property
    def measured_at(self) -> datetime:
        return max(map(_MEASURED_AT, self.current.values()))

    @property
    def has_failure(self) -> bool:
        return self.investigation is not None and self.investigation.stands

    @property
    def vacancies(self) -> list[int]:
        """The replicates that it still needs."""
        return [replicate for replicate in range(1, self.judgement.size + 1) if replicate not in self.current]

    @property
    def still_wanted(self) -> list[int]:
        """The vacancies that are worth filling. A test that has failed outright needs no further stage."""
        if self.judgement.verdict != FAIL:
            return self.vacancies
        reached = next((size for size in self.criteria.sizes if size >= max(self.current)), 0)
        return [replicate for replicate in self.vacancies if replicate <= reached]

    def place_for(self, replicate: int | None) -> int | None:
        """Return the replicate that a new value would be, or None if there is no room for it."""
        if replicate is not None:
            return None if replicate in self.current else replicate
        if self.criteria.limit is None:
            return max(self.current) + 1  # How many belong together is known only once a limit judges them.
        return next(iter(self.vacancies), None)
