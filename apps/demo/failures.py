"""The example plant's failing results, each with the investigation that it gets."""

from collections.abc import Callable
from dataclasses import dataclass

from apps.demo.calendar import Story
from apps.demo.equipment import instrument_for
from apps.demo.nonconformances import handled
from apps.demo.plant import Plant
from apps.inspections.models import LabInvestigation
from apps.inspections.services import investigations
from apps.inspections.services.results import correct_result, record_results
from apps.inspections.submissions import Submission
from apps.products.models import Batch
from frame.records.signing import Proof
from frame.workflow.steps import step_named

CHECKED = "Calculations, standards, system suitability and the preparation were checked."
PROCESS_FAULT = {
    "titles": ["A confirmed failure"],
    "category": "Out-of-specification result",
    "risks": ["major", "critical"],
    "causes": ["Process design"],
    "actions": ["Change the process", "Train staff"],
    "remedies": [
        "Narrow the range of the step that governs this test, and confirm it on three batches.",
        "Retrain the shift on the instruction.",
    ],
}


def send(plant: Plant, batch: Batch, values: dict[str, list[str]]) -> None:
    now = plant.calendar.now
    results = [
        Submission(
            batch.product.code,
            batch.number,
            code,
            value,
            measured_at=now,
            analyst=plant.analyst.username,
            equipment=instrument_for(code, batch.pk),
        )
        for code, replicates in values.items()
        for value in replicates
    ]
    record_results(plant.users["lims"], results=results, at=now)


@dataclass(frozen=True)
class Failure:
    code: str
    value: str
    ending: Callable[[Plant, LabInvestigation, str], Story]

    def play(self, plant: Plant, batch: Batch, values: dict[str, list[str]]) -> Story:
        send(plant, batch, values | {self.code: [self.value]})
        yield plant.calendar.after(2)
        yield from self.ending(plant, LabInvestigation.objects.get(card__batch=batch), values[self.code][0])


def _mistyped(plant: Plant, investigation: LabInvestigation, true_value: str) -> Story:
    failed = investigation.card.results.get(characteristic=investigation.characteristic)
    correct_result(plant.analyst, failed, value=true_value, reason="Mistyped from the printout.")
    yield plant.calendar.after(1)
    evidence = f"The instrument's printout shows {true_value}."
    investigations.accept_typing_mistake(plant.qa, investigation, evidence=evidence, **plant.signed(plant.qa))


def _laboratory_error(plant: Plant, investigation: LabInvestigation, true_value: str) -> Story:
    cause = "The standard was diluted in a 50 ml flask in place of a 100 ml one."
    investigations.record_findings(plant.analyst, investigation, findings=CHECKED, laboratory_cause=cause)
    yield plant.calendar.after(2)
    reason = "The flask was kept, and confirms it."
    investigations.invalidate_result(plant.qa, investigation, reason=reason, **plant.signed(plant.qa))
    send(plant, investigation.card.batch, {investigation.characteristic.code: [true_value]})


def _unexplained(plant: Plant, investigation: LabInvestigation, true_value: str) -> Story:
    investigations.record_findings(plant.analyst, investigation, findings=f"{CHECKED} No error was found.")
    yield plant.calendar.after(2)


def _confirmed(plant: Plant, investigation: LabInvestigation, true_value: str) -> Story:
    yield from _unexplained(plant, investigation, true_value)
    step_named(LabInvestigation, "begin-phase-two").service(plant.qa, investigation, proof=Proof(plant.qa.pk))
    yield plant.calendar.after(6)
    reason = "The batch record shows that the step ran outside its range."
    investigations.conclude(
        plant.qa, investigation, outcome="confirmed", reason=reason, **plant.signed(plant.qa)
    )
    plant.calendar.begin(
        handled(plant, investigation.nonconformance, PROCESS_FAULT, "reject"), plant.calendar.after(1)
    )


SCRIPT = {
    ("PARA-500", -28): Failure("impurity_total", "0.612", _confirmed),
    ("PARA-500", -23): Failure("assay", "89.95", _mistyped),
    ("PARA-500", -31): Failure("assay", "93.71", _laboratory_error),
    ("PARA-500", -17): Failure("impurity_total", "0.547", _confirmed),
    ("PARA-500", -2): Failure("impurity_total", "0.583", _unexplained),
    ("CETI-SYR", -4): Failure("ph", "5.71", _confirmed),
}
"""By product and batch, counted back from the latest."""
