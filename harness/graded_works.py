"""Tablets whose dissolution falls as their hardness rises, with a past to learn from."""

from datetime import UTC, date, datetime, time, timedelta

from apps.grading.models import Grade
from apps.grading.services.setups import create_setup
from apps.grading.training import training
from apps.inspections.services.results import record_results
from apps.inspections.submissions import Submission
from apps.products.models import Batch
from apps.products.services.batches import register_batches
from frame.model_versions.models import FitRun
from frame.model_versions.services.fitting import fit_now
from frame.model_versions.services.versions import approve_version
from harness.fixtures.people import proof

LOOKS = ["Smooth", "Chipped", "Capped"]
LIMITS = [
    {"code": "hardness", "unit": "N", "stage": "in_process", "lower": "40", "upper": "120"},
    {"code": "weight", "stage": "in_process"},
    {"code": "dissolution", "unit": "%", "lower": "75"},
    {"code": "look", "kind": "choice", "options": LOOKS, "accepted": LOOKS},
]
EARLY_WARNING = {
    "stage": "in_process",
    "classes": "later_limit",
    "outcome": "release:dissolution",
    "lower": "85",
}
FIRST_DAY = date(2025, 1, 1)


class Works:
    def __init__(self, people, plant, lab, workers, code="TAB"):
        self.people, self.plant, self.lab, self.workers = people, plant, lab, workers
        self.product = plant.product(code, LIMITS)

    def history(self, *rows, product=None):
        """Import a batch for each dictionary of results, one a day unless it gives its `day`."""
        product, analyst = product or self.product, self.people.analyst
        start, batches, results = product.batches.count(), [], []
        for index, row in enumerate(map(dict, rows), start):
            day, status = FIRST_DAY + timedelta(row.pop("day", index)), row.pop("status", "released")
            made = row.pop("manufactured_on", day)
            facts = {"manufactured_on": made, "status": status, "source_system": "old"}
            batches.append(Batch(product=product, number=f"H{index}", **facts))
            at = datetime.combine(day, time(12), UTC)
            results += [
                Submission(product.code, f"H{index}", test, str(value), measured_at=at)
                for test, value in row.items()
            ]
        stored = register_batches(analyst, batches=batches)
        record_results(analyst, results=results, source_system="old")
        return [stored[batch.code] for batch in batches]

    def past(self, count=24):
        """Every other batch is near 100 N and dissolves 80 %. The rest are near 60 N and 95 %."""
        return self.history(
            *(
                {
                    "hardness": 60 + 40 * (n % 2) + n % 5 - 2,
                    "weight": 200 + n % 7,
                    "dissolution": 95 - 15 * (n % 2),
                }
                for n in range(count)
            )
        )

    def setup(self, **fields):
        return create_setup(
            self.people.analyst, name="Low dissolution", product=self.product, **fields or EARLY_WARNING
        )

    def data(self, setup):
        return training(setup, FitRun()).data

    def approve(self, setup, plugin="fisher_discriminant", **parameters):
        version = fit_now(self.people.analyst, setup, plugin=plugin, parameters=parameters)
        with self.workers():
            return approve_version(self.people.qa, version, proof=proof(self.people.qa))

    def card(self, number, hardness, **fields):
        batch = self.plant.batch(self.product, number, **fields)
        with self.workers():
            return self.lab.fill(batch, hardness=hardness, weight="203")

    def correct(self, card, test, value):
        result = card.results.filter(characteristic__code=test).latest("pk")
        with self.workers():
            self.lab.correct(card.batch, test, result, value)

    def grade(self, card):
        return Grade.objects.filter(card=card, is_current=True).first()
