"""A site with records of every kind, in rounds of ten nonconformances and a hundred results."""

from contextlib import nullcontext
from datetime import timedelta
from io import BytesIO

from django.core.files.base import ContentFile
from django.utils import timezone

from apps.capa.services import effectiveness, related
from apps.grading.models import Grade, ReviewerGrade
from apps.inspections.documents.issuing import CERTIFICATE
from apps.inspections.services.results import record_results
from apps.inspections.submissions import Submission
from apps.products.services.specifications import draft_specification
from apps.reviews.services import start_review
from apps.streams.services.monitors import add_lab_monitor
from frame.assignments.due_dates import request_extension
from frame.documents.issuing import issue, numbered
from frame.imports.services.preparing import upload_file
from frame.records.acting import acting
from harness.fixtures.cases import Cases
from harness.fixtures.lab import Lab
from harness.fixtures.people import proof
from harness.fixtures.plant import Plant
from harness.fixtures.process import Press
from harness.graded_works import Works

TESTS = [f"test_{number}" for number in range(10)]
LIMITS = [{"code": code, "unit": "%", "lower": "95.0", "upper": "105.0"} for code in TESTS]


class BusySite:
    def __init__(self, people):
        self.people, self.rounds = people, 0
        self.plant, self.lab, self.cases = Plant(people), Lab(people), Cases(people)
        self.product = self.plant.product("TAB", LIMITS)
        draft_specification(people.analyst, self.product, change="Tighter limits")
        today = timezone.localdate()
        start_review(people.qa, product=self.product, first_day=today - timedelta(365), last_day=today)
        self.press = Press(people, "BUSY", silent_minutes=None)
        self.press.run(300)
        self.press.watch()

    def add_round(self):
        self.rounds += 1
        batches = self._batches()
        self._nonconformances(batches)
        return batches

    def _batches(self):
        """Six are released, one awaits release, one awaits review, one has failed and one is in an alarm."""
        batches = [self.plant.batch(self.product, f"B{self.rounds}{number}") for number in range(10)]
        results = [
            Submission(
                "TAB",
                batch.number,
                test,
                "93.0" if (row, column) == (8, 0) else f"{98 + (row * 7 + column) % 5}.0",
            )
            for row, batch in enumerate(batches)
            for column, test in enumerate(TESTS)
        ]
        record_results(self.people.analyst, results=results)
        for batch in batches[:7]:
            self.lab.review(batch)
        for batch in batches[:6]:
            self.lab.release(batch)
        self.press.run(10, batches[9], force=30)
        self.press.run(100)
        return batches

    def _nonconformances(self, batches):
        cases, qa, today = self.cases, self.people.qa, timezone.localdate()
        cases.reported("Torn foil", "The blister foil tore at the sealing station.", batches=[batches[5]])
        cases.assessed("critical", title="Wrong label")
        cases.assessed("minor", title="Late entry")
        action = cases.action(cases.under_way(title="Sticking punches"), due_on=today + timedelta(2))
        request_extension(action.owner, action, new_due_on=today + timedelta(9), reason="Parts")
        first, *_others = (cases.closed() for _ in range(3))
        for verdict in ("effective", None):
            case = cases.under_way()
            action = cases.action(case)
            effectiveness.plan_check(qa, action, criterion="No chips", days=1, reason="Planned")
            cases.complete(action, on=today - timedelta(5))
            check = type(action).objects.get(pk=action.pk).effectiveness
            effectiveness.gather_evidence(qa, check)
            if verdict:
                effectiveness.judge_effectiveness(
                    qa, check, verdict=verdict, reason="None seen", proof=proof(qa)
                )
        related.link_case(qa, case, other=first, kind="recurrence")


class FullSite(BusySite):
    """It also has a lab monitor, grades, imports and issued documents."""

    def __init__(self, people):
        super().__init__(people)
        add_lab_monitor(people.analyst, self.product.characteristics.earliest("pk"), name="Trend")
        works = Works(people, self.plant, self.lab, nullcontext, code="GRADED")
        works.past()
        self.setup = works.setup()
        self.version = works.approve(self.setup)

    def add_round(self):
        batches = super().add_round()
        self._grades_and_documents(batches)
        upload_file(self.people.analyst, kind="results", file=ContentFile(b"batch\nB1\n", "results.csv"))

    def _grades_and_documents(self, batches):
        """These are put in as rows, since grading and printing them would take most of a round's time."""
        qa, model = self.people.qa, {"setup": self.setup, "version": self.version}
        model |= {"score": 1, "confidence": 0.9, "values": [60, 200], "parts": [0.9, 0.1]}
        with acting(qa):
            for batch in batches:
                is_poor = batch == batches[7]
                standing = "poor" if is_poor else "good"
                card = batch.cards.get()
                Grade.objects.create(card=card, label=standing, standing=standing, awaits_qa=is_poor, **model)
            ReviewerGrade.objects.create(card=card, grade="good", given_by=qa)
            for batch in batches[1:6]:
                issue(CERTIFICATE, batch, numbered(CERTIFICATE, qa), BytesIO(b"%PDF"))
