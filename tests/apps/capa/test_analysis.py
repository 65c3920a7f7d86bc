"""The chain of whys, the hypotheses and the risk matrix."""

import pytest
from django.core.exceptions import PermissionDenied
from django.db import DatabaseError, transaction

from apps.capa import past
from apps.capa.models import Hypothesis, RiskMatrix
from apps.capa.services import analysis, flow
from frame.audit.verification import verify
from frame.records.models import Signature
from frame.records.refusals import Refused
from harness.fixtures.cases import entry, in_queue
from harness.fixtures.documents import text_of
from harness.fixtures.people import take_step

WHYS = ["The sieve tore, at its seam", "It was past its <b>service</b> life"]


def test_whys_and_hypotheses_are_shown_signed_and_printed(cases, people, pages_as, api_as):
    case, pages = cases.investigating(), pages_as(people.analyst)
    take_step(pages, case, "ask-why", whys="\r\n".join(WHYS))
    take_step(pages, case, "add-hypothesis", family="machine", statement="Worn sieve", outcome="open")
    ruled_out = {"outcome": "ruled_out", "evidence": "The retained sample is clean."}
    analysis.add_hypothesis(
        people.analyst, case, family="material", statement="Metal in lactose", **ruled_out
    )
    with pytest.raises(Refused, match="Worn sieve: Confirm the hypothesis"):
        flow.conclude_investigation(people.analyst, case)
    assert in_queue(people.analyst, "my_investigations") == [case]
    sieve = case.hypotheses.first()
    with pytest.raises(Refused, match="what confirms it"):
        analysis.change_hypothesis(people.analyst, sieve, outcome="confirmed")
    analysis.change_hypothesis(people.analyst, sieve, outcome="confirmed", evidence="A wire is missing.")
    cases.close(flow.conclude_investigation(people.analyst, case), justification="Replaced at once.")

    page = pages.get(case.get_absolute_url()).text
    assert '<li class="confirmed"><bdi>Worn sieve' in page and "&lt;b&gt;service" in page
    report = text_of(api_as(people.qa).get(f"/api/v1/nonconformances/{case.number}/report/"))
    for words in (*WHYS, "Measurement", "Metal in lactose", "Ruled out", "A wire is missing."):
        assert words in report
    assert all(words in Signature.of(case).get().snapshot for words in (WHYS[0], "A wire is missing."))
    with pytest.raises(Refused, match="not under way"):
        analysis.remove_hypothesis(people.qa, sieve, reason="x")
    with pytest.raises(DatabaseError), transaction.atomic():
        Hypothesis.objects.all().delete()
    assert verify() == []


def test_whoever_changes_a_why_or_a_hypothesis_is_an_author(cases, people):
    first, second = cases.investigating(), cases.investigating()
    hypothesis = analysis.add_hypothesis(people.analyst, second, family="method", statement="Too fast")
    analysis.record_whys(people.qa2, first, whys=[])
    analysis.change_hypothesis(people.qa2, hypothesis, statement="Too fast")
    with pytest.raises(PermissionDenied):
        analysis.remove_hypothesis(people.reporter, hypothesis, reason="x")
    analysis.record_whys(people.qa, first, whys=WHYS)
    analysis.remove_hypothesis(people.qa, hypothesis, reason="Wrong case")
    assert past.investigators(first) == past.investigators(second) == [people.analyst, people.qa]


def test_the_fullest_fishbone_prints_and_a_fuller_one_is_refused(cases, people, api_as):
    case = cases.investigating(title="W" * 200)
    Hypothesis.objects.bulk_create(
        Hypothesis(nonconformance=case, family=family, statement="Wide words " * 18)
        for family in Hypothesis.Family.values * 10
    )
    with pytest.raises(Refused, match="at most 10"):
        analysis.add_hypothesis(people.analyst, case, family="method", statement="One more")
    report = text_of(api_as(people.qa).get(f"/api/v1/nonconformances/{case.number}/report/"))
    assert report.count("…") >= 60


@pytest.mark.parametrize(
    ("scores", "proposed"),
    [((1, 2, 2), "minor"), ((2, 3, 1), "major"), ((2, 3, 3), "critical"), ((3, 1, 1), "critical")],
)
def test_the_matrix_proposes_a_risk_and_a_lower_one_needs_a_reason(cases, people, pages_as, scores, proposed):
    scored = dict(zip(("severity", "probability", "detectability"), scores, strict=True))
    answer = pages_as(people.qa).post("/admin/capa/nonconformance/proposed-risk/", scored).text
    assert f"<strong>{proposed.capitalize()}</strong>" in answer
    case, values = cases.reported(), {"category": entry("Contamination"), "risk": "minor", **scored}
    if proposed != "minor":
        with pytest.raises(Refused, match=f"proposes {proposed}"):
            flow.assess(people.qa, case, **values)
    flow.assess(people.qa, case, **values, assessment="Placebo only.")
    assert case.risk == case.scoring["proposed"] == proposed
    assert case.proposal == ("" if proposed == "minor" else "minor")


def test_one_person_cannot_score_harm_to_a_patient_as_minor_and_end_the_case(cases, people, pages_as):
    case, rater = cases.reported(), pages_as(people.qa)
    harm = {"severity": 3, "probability": 1, "detectability": 1, "category": entry("Contamination")}
    flow.assess(people.qa, case, **harm, risk="minor", assessment="Placebo only.")
    assert in_queue(people.qa2, "proposals_to_sign") == [case]
    take_step(rater, case, "decline", reason="I take it back.")
    case.refresh_from_db()
    flow.assess(people.qa, case, category=case.category, risk="minor", reason="Without the scores.")
    for step in ("approve-risk", "close", "cancel"):
        take_step(rater, case, step, reason="x", justification="x")
    case.refresh_from_db()
    assert (case.status, case.risk) == ("assessed", "critical")
    flow.assess(people.qa, case, **harm, risk="minor", assessment="Placebo only.", reason="Scored.")
    take_step(pages_as(people.qa2), case, "approve-risk")
    case.refresh_from_db()
    assert (
        case.risk == "minor" and "Placebo only." in case.assessment and "could be harmed" in case.assessment
    )


def test_a_site_sets_its_own_matrix_and_a_scored_case_keeps_its_words(cases, people, pages_as, api_as):
    api, pages, earlier, later = api_as(people.qa), pages_as(people.qa), cases.reported(), cases.reported()

    def assess(case, **scores):
        body = {"category": "contamination", "risk": "critical", **scores}
        return api.post(f"/api/v1/nonconformances/{case.number}/assess/", body)

    assert assess(earlier, severity=2).status_code == 400
    assert assess(earlier, severity=4, probability=1, detectability=1).status_code == 400
    assess(earlier, severity=2, probability=1, detectability=1)
    assert assess(earlier, reason="Same again").json()["scoring"]["score"] == 2
    scales = dict.fromkeys(("severity", "probability", "detectability"), "A\nB\nC\nD\nE")
    own = {**scales, "worst_severity_is": "major", "major_from": 20, "reason": "SOP 7"}
    assert "above major" in take_step(pages, RiskMatrix.current(), "edit", **own, critical_from=20).text
    take_step(pages, RiskMatrix.current(), "edit", **own, critical_from=60)
    scoring = assess(later, severity=5, probability=2, detectability=1).json()["scoring"]
    assert (scoring["severity"], scoring["score"], scoring["proposed"]) == ("5: E", 10, "major")
    assert "Severity 2: Quality or compliance is affected" in pages.get(earlier.get_absolute_url()).text
