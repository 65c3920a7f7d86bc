"""A card in memory, with all its results. Every verdict on a card comes from here."""

from dataclasses import dataclass, field
from datetime import datetime, time
from operator import attrgetter

from django.utils import timezone
from django.utils.translation import gettext as _

from apps.inspections.judging.criteria import Criteria
from apps.inspections.judging.verdicts import FAIL, PASS, UNDETERMINED
from apps.inspections.models import CardVerdict, InspectionCard, LabInvestigation, Sample
from apps.inspections.worksheets.entries import PLANNED, RETEST, Determination, Entry
from apps.inspections.worksheets.line import Line, Reportable
from apps.products.models import Batch

INCOMPLETE = CardVerdict.INCOMPLETE.value


@dataclass(slots=True, eq=False)
class Worksheet:
    subject: Batch | Sample
    stage: str
    required: dict[int, Criteria]
    """The specification's tests at this stage, by characteristic. A formula comes after its inputs."""
    card: InspectionCard | None = None
    lines: dict[int, Line] = field(default_factory=dict)
    """By characteristic."""
    made_at: datetime | None = field(init=False)

    def __post_init__(self) -> None:
        day = self.subject.manufactured_on if isinstance(self.subject, Batch) else None
        self.made_at = datetime.combine(day, time(), timezone.get_default_timezone()) if day else None

    @property
    def batch(self) -> Batch:
        """For code that only ever sees the cards of batches."""
        assert isinstance(self.subject, Batch)
        return self.subject

    @property
    def is_of_a_sample(self) -> bool:
        return isinstance(self.subject, Sample)

    @property
    def card_id(self) -> int:
        assert self.card
        return self.card.id

    @property
    def is_sampled(self) -> bool:
        return any(criteria.counting for criteria in self.required.values())

    @property
    def has_investigations(self) -> bool:
        return any(map(attrgetter("investigations"), self.lines.values()))

    @property
    def has_news(self) -> bool:
        """Whether it holds a result or a failure that is not stored yet."""
        return any(
            (line.entries and not line.entries[-1].id)
            or (line.investigations and not line.investigations[-1].pk)
            for line in self.lines.values()
        )

    @property
    def state(self) -> str:
        """Changes with whatever decides where a new value would go."""
        lines = self.lines.values()
        counts = (sum(len(line.entries) for line in lines), sum(len(line.valid) for line in lines))
        plans = sorted({line.plan.pk for line in lines if line.plan})
        return ".".join(map(str, (self.subject.specification_id, *counts, *plans)))

    def line(self, criteria: Criteria) -> Line:
        line = self.lines.get(criteria.characteristic_id)
        if line is None:
            line = self.lines[criteria.characteristic_id] = Line(criteria, self.made_at)
        return line

    def all_lines(self) -> list[Line]:
        """Return the required tests in the specification's order, then any other that has a result."""
        required = sorted(self.required.values(), key=lambda criteria: criteria.limit_id or 0)
        lines = [self.line(criteria) for criteria in required]
        return lines + [line for line in self.lines.values() if line not in lines]

    def inputs_of(self, line: Line) -> dict[str, Line]:
        codes = line.criteria.formula.inputs if line.criteria.formula else set()
        by_code = {criteria.characteristic.code.lower(): criteria for criteria in self.required.values()}
        return {code: self.line(by_code[code]) for code in sorted(codes)}

    def sources_of(self, line: Line) -> list[Line]:
        """Return the test and all that it is calculated from, at any remove."""
        sources = [line]
        for source in sources:
            if source.criteria.formula:
                sources += [further for further in self.inputs_of(source).values() if further not in sources]
        return sources

    def follow_plans(self) -> None:
        """Tell each test which retest plan calls for it. A calculated one is retested through its inputs."""
        for line in list(self.lines.values()):
            for investigation in line.investigations:
                if investigation.retests_planned and not investigation.is_locked:
                    for source in self.sources_of(line):
                        source.plan = investigation

    def judge(self, sender_id: int | None = None) -> None:
        """Judge what is new. With a sender, calculated values are first brought up to date in their name."""
        for criteria in self.required.values():
            if criteria.formula:
                line = self.line(criteria)
                self._calculate(line, sender_id)
                for source in self.sources_of(line)[1:]:
                    _pass_on_queries(source, line)
        for line in self.lines.values():
            line.judge()

    def _calculate(self, line: Line, sender_id: int | None) -> None:
        if any(entry.source_system and not entry.is_calculated for entry in line.entries):
            return  # History brought its own value.
        inputs = self.inputs_of(line)
        chosen = {code: source.chosen for code, source in inputs.items()}
        ready = {code: run for code, run in chosen.items() if run and run.judgement.is_complete}
        line.awaits_inputs = len(ready) < len(inputs)
        if line.awaits_inputs or sender_id is None:
            return
        if line.plan:
            retests = zip(*(source.retests(line.plan) for source in inputs.values()), strict=False)
            for index, runs in enumerate(retests):
                if all(run.judgement.is_complete for run in runs):
                    earlier = next(iter(line.retests(line.plan)[index:]), None)
                    self._record(line, earlier, dict(zip(inputs, runs, strict=True)), sender_id, line.plan)
        planned = next((run for run in line.valid if run.purpose == PLANNED), None)
        self._record(line, planned, ready, sender_id, None)

    def _record(
        self,
        line: Line,
        earlier: Determination | None,
        inputs: dict[str, Determination],
        sender_id: int,
        plan: LabInvestigation | None,
    ) -> None:
        used = {
            code: [entry for entry in run.current.values() if entry.replicate <= run.judgement.size]
            for code, run in inputs.items()
        }
        text = line.criteria.calculate({code: [entry.value for entry in some] for code, some in used.items()})
        measured_at = max(run.measured_at for run in inputs.values())
        before = earlier.current.get(1) if earlier else None
        is_redated = any(not entry.id and entry.corrects for some in used.values() for entry in some)
        if before and before.text == text and not (is_redated and before.measured_at != measured_at):
            return
        sources = {entry.source_system for some in used.values() for entry in some}
        entry = Entry(
            text,
            line.criteria.reread(text, line.criteria.unit),
            measured_at,
            sender_id,
            source_system="" if "" in sources else min(sources),
            reason=_("Calculated again, as its inputs or its formula changed.") if earlier else "",
            is_calculated=True,
        )
        line.put(entry, earlier or line.begin(RETEST if plan else PLANNED, plan.pk if plan else None), 1)

    def missing(self) -> list[str]:
        """Return the names of the required tests that are not complete."""
        lines = self.all_lines()[: len(self.required)]
        return [line.criteria.characteristic.name for line in lines if not line.is_complete]

    @property
    def standing_ids(self) -> set[int]:
        """The results that were neither corrected, invalidated nor withdrawn."""
        runs = [run for line in self.lines.values() for run in line.determinations if not run.is_void]
        return {entry.id for run in runs for entry in run.current.values()}

    @property
    def queried(self) -> list[Entry]:
        return [entry for line in self.lines.values() if line.has_query for entry in line.queried]

    @property
    def unassessed(self) -> list[Entry]:
        return [entry for line in self.lines.values() for entry in line.unassessed]

    def outcome(self) -> tuple[dict[int, Reportable], str, bool]:
        """Return each test's reportable result, the card's verdict, and whether the card is complete."""
        lines = self.lines
        reportables = {key: reportable for key, line in lines.items() if (reportable := line.reportable())}
        is_complete = all(key in lines and lines[key].is_complete for key in self.required)
        if FAIL in map(attrgetter("verdict"), reportables.values()) or (
            self.has_investigations and any(line.failures for line in lines.values())
        ):
            return reportables, FAIL, is_complete
        if not is_complete:
            return reportables, INCOMPLETE, False
        passes = self.required and all(reportables[key].verdict == PASS for key in self.required)
        return reportables, PASS if passes else UNDETERMINED, True


def _pass_on_queries(source: Line, calculated: Line) -> None:
    """The first value is calculated from the input's reported one, and each retest from the input's same retest."""
    pairs = [(calculated.first, source.chosen)]
    for plan in calculated.investigations:
        pairs += zip(calculated.retests(plan), source.retests(plan), strict=False)
    for run, measured in pairs:
        if run and measured and measured.queried:
            run.doubt_inputs()
