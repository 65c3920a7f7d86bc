"""For every step and role, the queue, the button and the service agree."""

from datetime import timedelta

from django.utils import timezone

from apps.capa.models import Action, AffectedBatch, EffectivenessCheck, Hypothesis, Nonconformance
from apps.capa.services import analysis, cancelling, effectiveness, flow
from frame.assignments.due_dates import request_extension
from frame.assignments.models import Extension
from frame.conformance import check_record_type


def test_cases_actions_checks_and_extensions_conform(cases, people, plant):
    qa, today = people.qa, timezone.localdate()
    cases.reported(batches=[plant.batch(plant.product())])
    cases.assessed("minor", by=qa)
    lowered = cases.assessed("critical")
    flow.assess(qa, lowered, category=lowered.category, risk="minor", reason="A staple in the box.")
    cancelling.cancel_nonconformance(qa, cases.under_way(), reason="Twice")
    cancelling.cancel_nonconformance(qa, cases.assessed("minor"), reason="A test entry")
    analysis.add_hypothesis(qa, cases.investigating(), family="method", statement="Too fast")
    action = cases.action(cases.under_way(risk="undetermined"), criterion="None recurs.")
    request_extension(qa, action, new_due_on=action.due_on + timedelta(9), reason="Parts")
    done = cases.action(cases.under_way(investigator=qa), owner=qa, criterion="None recurs.", days=1)
    cases.complete(done, on=today - timedelta(5))
    effectiveness.end_periods()
    cases.closed()
    everyone = [qa, people.qa2, people.analyst, people.reporter, people.auditor, people.admin]
    for model in (Nonconformance, AffectedBatch, Hypothesis, Action, EffectivenessCheck, Extension):
        check_record_type(model, everyone)
