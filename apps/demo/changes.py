"""The example plant's procedures and changes, and one story that runs through all of it."""

from datetime import timedelta
from typing import Any

from django.core.files.base import ContentFile

from apps.capa.models import Action, Nonconformance
from apps.capa.services import actions, closing, flow
from apps.changes import services as changes
from apps.changes.models import Change, ChangeRules
from apps.complaints.handling import services as complaints
from apps.complaints.models import Complaint
from apps.demo.calendar import Story
from apps.demo.plant import DAYS, Plant
from apps.procedures import services as procedures
from apps.procedures.models import Procedure, ProcedureVersion
from apps.products.services import specifications
from frame.printing import blocks
from frame.printing.pdf import Printing, as_pdf
from frame.records.signing import Proof
from frame.workflow.steps import step_named

WATCH_DAYS = 60
PRESS = [
    "Check that the line is cleared, and that the punches are the set named in the batch record.",
    "Set the mass and the hardness at low speed, then bring the turret up to its speed.",
    "Test mass, hardness and friability at the start, and every 30 minutes.",
]
PUNCHES = "After each batch, measure the punch tips. Replace the set if any has lost 0.05 mm."
WEIGHING = [
    "Level the balance, and check it with the reference weights.",
    "A second person checks each weighing.",
]


def schedule(plant: Plant) -> None:
    calendar = plant.calendar
    calendar.begin(_from_a_complaint_to_its_check(plant), calendar.after(DAYS - 150))
    calendar.begin(_work_under_way(plant), calendar.after(DAYS - 12))


def _sign(user: Any, record: Any, step: str, **values: Any) -> Any:
    return step_named(type(record), step).service(user, record, proof=Proof(user.pk), **values)


def _file(plant: Plant, title: str, lines: list[str]) -> "ContentFile[bytes]":
    text = [blocks.paragraph(f"{number}. {line}") for number, line in enumerate(lines, 1)]
    return ContentFile(
        as_pdf(blocks.Document(title, "", text), Printing(plant.analyst)), name="procedure.pdf"
    )


def _procedure(plant: Plant, code: str, title: str, lines: list[str], roles: list[str]) -> ProcedureVersion:
    file = _file(plant, title, lines)
    added = procedures.add_procedure(
        plant.analyst, code=code, title=title, roles=roles, owner=plant.analyst, file=file
    )
    return _approved(plant, added.versions.get())


def _approved(plant: Plant, version: ProcedureVersion) -> ProcedureVersion:
    _sign(plant.qa2, version, "review")
    return _sign(plant.qa, version, "approve")


def _train(plant: Plant, version: ProcedureVersion, *names: str) -> None:
    for name in names:
        procedures.read_version(plant.users[name], version, **plant.signed(plant.users[name]))


def _issue(plant: Plant, version: ProcedureVersion) -> None:
    procedures.issue_version(plant.qa, version, effective_on=plant.calendar.day, **plant.signed(plant.qa))


def _assess(change: Change, notes: list[str], **plan: Any) -> None:
    """A question without a note is answered with no."""
    for question, note in zip(ChangeRules.current().questions.all(), notes, strict=True):
        plan |= {f"impact_{question.pk}": "yes" if note else "no", f"note_{question.pk}": note}
    assert change.owner
    changes.assess_change(change.owner, change, days=WATCH_DAYS, **plan)


def _from_a_complaint_to_its_check(plant: Plant) -> Story:
    calendar, analyst, product = plant.calendar, plant.analyst, plant.products["PARA-500"]
    first = _procedure(plant, "SOP-014", "Running the tablet press", PRESS, ["reporter", "analyst"])
    _train(plant, first, "reporter", "analyst")
    _issue(plant, first)
    yield calendar.after(25)
    complaint = _complained_of(plant)
    case = complaints.open_case(plant.qa, complaint, at=calendar.now)
    yield calendar.after(12)
    action = _investigated(plant, case, first.procedure)
    _answer(plant, complaint)
    change = changes.request_change(
        analyst,
        title="Measure the punch tips, and tighten the limit of friability",
        description="Tips are judged by eye, and friability may reach 1.0 %. Tablets near that crumble in transport.",
        products=[product],
        actions=[action],
        on=calendar.day,
    )
    friability = product.characteristics.get(code="friability")
    notes = [
        "",
        "An in-process limit is tightened. It goes in the annual report.",
        "",
        "Everyone at the press.",
    ]
    _assess(change, notes, criterion="Friability is lower, and no batch fails.", characteristics=[friability])
    _sign(plant.qa2, change, "approve")
    task = changes.add_task(
        analyst, change, owner=plant.users["reporter"], description="Fit a new set of punches."
    )
    yield calendar.after(20)
    title, why = first.title, "The punch tips are measured after each batch."
    file = _file(plant, title, [*PRESS, PUNCHES])
    second = _approved(
        plant, procedures.draft_version(analyst, first.procedure, file=file, title=title, change=why)
    )
    draft = specifications.draft_specification(analyst, product, change="Friability: at most 0.8 %.")
    specifications.change_limit(
        analyst, draft.limits.get(characteristic=friability), upper="0.8", reason=str(change)
    )
    changes.carry_versions(analyst, change, specification=draft, procedureversion=second)
    _sign(plant.qa2, change, "approve")
    yield calendar.after(10)
    _train(plant, second, "reporter", "analyst")
    changes.complete_task(plant.users["reporter"], task, evidence="Fitted, and recorded in the tooling log.")
    yield calendar.after(8)
    changes.take_effect(plant.qa2, change, **plant.signed(plant.qa2))
    plant.shifts["PARA-500", "friability"] = -1.5
    closing.close_nonconformance(plant.qa2, case, **plant.signed(plant.qa2))
    yield calendar.after(WATCH_DAYS + 3)
    # The action's own verdict is left to the visitor.
    reason = "Mean friability has fallen, and no batch failed."
    changes.check_change(plant.qa, change, outcome="as_intended", reason=reason, **plant.signed(plant.qa))


def _complained_of(plant: Plant) -> Complaint:
    complaint = complaints.log_complaint(
        plant.users["reporter"],
        title="Tablets crumble in the blister",
        description="A pharmacy found crumbled tablets in three packs. The cartons were not kept.",
        product=plant.products["PARA-500"],
        received_on=plant.calendar.day,
    )
    rating = {"risk": "major", "assessment": "Part of a dose may be lost. Nobody was harmed."}
    category = plant.entry("category", "Process deviation")
    return complaints.triage(plant.qa, complaint, owner=plant.analyst, category=category, **rating)


def _answer(plant: Plant, complaint: Complaint) -> None:
    analyst, day = plant.analyst, plant.calendar.day
    complaints.conclude(analyst, complaint, outcome="confirmed", conclusion="Worn punches made weak tablets.")
    complaints.reply(
        analyst, complaint, reply="The cause was worn tooling, which we are replacing.", replied_on=day
    )
    complaints.close(plant.qa2, complaint, **plant.signed(plant.qa2))


def _investigated(plant: Plant, case: Nonconformance, procedure: Procedure) -> Action:
    analyst, day = plant.analyst, plant.calendar.day
    category = plant.entry("category", "Process deviation")
    flow.assess(plant.qa, case, category=category, risk="major", owner=analyst, on=day)
    procedures.name_procedure(analyst, case, procedure=procedure)
    flow.investigate(
        analyst,
        case,
        root_causes=[plant.entry("root_cause", "Equipment wear or failure")],
        evidence="The punch tips are worn, and the procedure does not ask for them to be measured.",
        other_batches="Retained samples of the batches before and after are sound.",
        on=day,
    )
    flow.conclude_investigation(analyst, case)
    return actions.add_action(
        analyst,
        case,
        type=plant.entry("action_type", "Revise a procedure"),
        description="Measure the punch tips after each batch, and tighten the limit of friability.",
        owner=analyst,
        criterion="Friability is lower than before, and there is no further complaint of crumbling.",
        days=WATCH_DAYS,
        characteristic=plant.products["PARA-500"].characteristics.get(code="friability"),
        on=day,
    )


def _work_under_way(plant: Plant) -> Story:
    """A procedure that some have still to read, and a temporary change that awaits approval."""
    calendar = plant.calendar
    version = _procedure(plant, "SOP-003", "Weighing", WEIGHING, ["reporter", "analyst", "qa"])
    _train(plant, version, "analyst", "qa", "qa2")
    yield calendar.after(7)
    _issue(plant, version)
    change = changes.request_change(
        plant.analyst,
        title="Use the spare coating pan during the overhaul",
        description="Pan 1 is overhauled for a month. Pan 2 is of the same make and size.",
        products=[plant.products["IBU-200"]],
        kind="temporary",
        expires_on=calendar.today + timedelta(days=45),
        on=calendar.day,
    )
    _assess(
        change, ["The first batch is sampled as for validation.", "", "", ""], criterion="No batch fails."
    )
