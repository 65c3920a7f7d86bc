"""The example plant's nonconformances, from the report to the verdict on effectiveness."""

import re
from collections.abc import Iterator
from datetime import timedelta
from random import Random
from typing import Any

from apps.capa.models import Action, Advisor, Nonconformance, RelatedCase
from apps.capa.services import actions, batches, closing, effectiveness, flow, related, reporting, suggestions
from apps.demo.calendar import Story
from apps.demo.plant import DAYS, Plant, read

EARLIER_REPORTS, REPORTS = 320, 60
LIVE_DAYS = 160
"""Older cases come in as history from another system, as they would at a real site."""
WITH_A_CHECK = 0.3
WORKS = 0.8
MISLABELLED = 0.06
WATCH_DAYS = 45
LEFT_TO_JUDGE_DAYS = 30
"""A check that ended so recently, and whose action worked, is left for the visitor's verdict."""
Incident = dict[str, Any]


def schedule(plant: Plant) -> None:
    incidents, calendar, random = read("incidents.toml")["incident"], plant.calendar, plant.random
    frequencies = [random.uniform(1, 3) for _incident in incidents]

    def draw(count: int) -> Iterator[tuple[Incident, Incident]]:
        """Yield what is reported, with what it is then taken for."""
        for incident in random.choices(incidents, frequencies, k=count):
            yield incident, random.choice(incidents) if random.random() < MISLABELLED else incident

    moving_day = DAYS - LIVE_DAYS
    calendar.begin(_moved_in(plant, list(draw(EARLIER_REPORTS))), calendar.after(moving_day))
    for incident, taken_for in draw(REPORTS):
        day = calendar.after(moving_day + random.randrange(LIVE_DAYS))
        calendar.begin(_reported(plant, incident, taken_for), day)


def _report(random: Random, incident: Incident) -> tuple[dict[str, str], dict[str, str]]:
    """Return a report's texts, and what its writer picked from the lists."""

    def worded(text: str) -> str:
        return re.sub(r"\{(.*?)\}", lambda options: random.choice(options[1].split("|")), text)

    texts = {
        "title": worded(random.choice(incident["titles"])),
        "description": worded(" ".join(random.sample(incident["details"], 2))),
        "immediate_action": random.choice([incident["immediate"], ""]),
    }
    lists = zip(("suspected_object", "reported_cause", "department"), incident["report"], strict=True)
    return texts, {name: label for name, label in lists if random.random() < 0.6}


def _moved_in(plant: Plant, earlier: list[tuple[Incident, Incident]]) -> Story:
    """Import the earlier log, then fit the advisor on it."""
    random, calendar = plant.random, plant.calendar
    days = sorted(calendar.after(-random.randrange(1, DAYS - LIVE_DAYS)) for _case in earlier)
    rows = []
    for number, (day, (incident, taken_for)) in enumerate(zip(days, earlier, strict=True), 1):
        texts, picked = _report(random, incident)
        works = random.random() < WORKS
        rows.append(
            {
                "external_id": f"DEV-{number:04}",
                "reported_at": day,
                "closed_on": min(day + timedelta(days=random.randint(10, 70)), calendar.day),
                "product": incident.get("product"),
                **texts,
                **{name: picked.get(name) for name in ("suspected_object", "reported_cause", "department")},
                "category": taken_for["category"],
                "risk": random.choice(taken_for["risks"]),
                "root_cause": "; ".join(taken_for["causes"][: random.randint(1, 2)]),
                "actions": taken_for["actions"][0 if works else 1],
                "action_description": taken_for["remedies"][0 if works else 1],
                "effectiveness": random.choice(["effective" if works else "ineffective", None]),
            }
        )
    plant.import_history("nonconformances", "Earlier log", rows)
    plant.put_into_use(Advisor.current(), "iterative_knn")
    yield from ()


def _reported(plant: Plant, incident: Incident, taken_for: Incident) -> Story:
    random = plant.random
    texts, picked = _report(random, incident)
    fields: dict[str, Any] = texts | {name: plant.entry(name, label) for name, label in picked.items()}
    case = reporting.report_nonconformance(
        plant.users[random.choice(["reporter", "reporter", "analyst"])],
        product=plant.products.get(incident.get("product", "")),
        at=plant.calendar.now + timedelta(minutes=random.randrange(-240, 480)),
        **fields,
    )
    yield plant.calendar.after(random.randint(1, 6))
    yield from handled(plant, case, taken_for)


def handled(plant: Plant, case: Nonconformance, incident: Incident, decision: str = "") -> Story:
    """Take a case through its steps. `decision` is QA's on the batches that it holds."""
    random, calendar = plant.random, plant.calendar
    assessor, closer = sorted(random.sample([plant.qa, plant.qa2], 2), key=lambda qa: qa != case.reported_by)
    owner, risk = random.choice([plant.analyst, assessor]), random.choice(incident["risks"])
    _await_suggestion(case)
    category = plant.entry("category", incident["category"])
    flow.assess(assessor, case, category=category, risk=risk, owner=owner, on=calendar.day)
    kind = incident["titles"][0]
    if (earlier := plant.unsolved.pop(kind, None)) and not case.follows:  # A follow-up is linked already.
        related.link_case(assessor, case, other=earlier, kind=RelatedCase.Kind.RECURRENCE)
    yield calendar.after(random.randint(3, 34))
    if risk == Nonconformance.Risk.MINOR and random.random() < 0.6:
        justification = "Corrected on the spot, with no effect on product."
        closing.close_nonconformance(closer, case, justification=justification, **plant.signed(closer))
        plant.unsolved[kind] = case
        return
    causes = [plant.entry("root_cause", label) for label in incident["causes"][: random.randint(1, 2)]]
    _await_suggestion(case)
    flow.investigate(
        owner,
        case,
        root_causes=causes,
        evidence="Records and logs were reviewed, and the people on shift were asked.",
        other_batches="The batches before and after were checked. None shows the same.",
        human_error_note="The instruction and the layout were reviewed."
        * any(c.is_human_error for c in causes),
        on=calendar.day,
    )
    flow.conclude_investigation(owner, case)
    for link in case.undecided if decision else ():
        reason = "The failure is confirmed."
        batches.decide_batch(closer, link, decision=decision, reason=reason, **plant.signed(closer))
    works = random.random() < WORKS
    action = _planned(plant, case, *(incident[key][0 if works else 1] for key in ("actions", "remedies")))
    yield calendar.after(random.randint(5, 45))
    assert action.owner
    actions.complete_action(
        action.owner, action, evidence="Done, and recorded in the logbook.", on=calendar.day
    )
    no_check_reason = "The routine checks of each batch would show a recurrence at once."
    closing.close_nonconformance(closer, case, no_check_reason=no_check_reason, **plant.signed(closer))
    if not works:
        plant.unsolved[kind] = case
    if hasattr(action, "effectiveness"):
        is_recent = calendar.after(WATCH_DAYS + LEFT_TO_JUDGE_DAYS) >= calendar.today
        yield calendar.after(WATCH_DAYS + random.randint(2, 20))
        if works and is_recent:
            return
        verdict, reason = (
            ("effective", "The criterion is met.") if works else ("ineffective", "It happened again.")
        )
        effectiveness.gather_evidence(closer, action.effectiveness)
        effectiveness.judge_effectiveness(
            closer, action.effectiveness, verdict=verdict, reason=reason, **plant.signed(closer)
        )
        yield calendar.after(3)
        for follow_up in Nonconformance.objects.filter(follows=action):
            yield from handled(plant, follow_up, incident)


def _planned(plant: Plant, case: Nonconformance, action_type: str, remedy: str) -> Action:
    assert case.owner
    return actions.add_action(
        case.owner,
        case,
        type=plant.entry("action_type", action_type),
        kind=plant.random.choice(Action.Kind.values),
        description=remedy,
        owner=plant.random.choice([plant.analyst, plant.users["reporter"]]),
        criterion="No recurrence of this cause in the same place." * (plant.random.random() < WITH_A_CHECK),
        days=WATCH_DAYS,
        on=plant.calendar.day,
    )


def _await_suggestion(case: Nonconformance) -> None:
    """No worker runs yet, so the suggestion that a person would have seen is made here."""
    status, suggestion = suggestions.latest_suggestion(case)
    if status == "pending" and suggestion:
        suggestions.make_suggestion(suggestion.pk)
