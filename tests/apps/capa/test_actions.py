from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from apps.capa.evidence import EvidenceSource
from apps.capa.models import EffectivenessCheck, Nonconformance, RelatedCase
from apps.capa.services import actions, cancelling, closing, effectiveness, flow, related
from apps.products.models import Characteristic, Product
from frame.accounts.services import deactivate_account
from frame.assignments import due_dates, owners
from frame.assignments.models import Extension
from frame.audit.chain import seal
from frame.audit.verification import verify
from frame.records.models import User
from frame.records.refusals import Refused
from harness.fixtures.cases import in_queue
from harness.fixtures.people import proof


def in_days(days):
    return timezone.localdate() + timedelta(days=days)


def to_reassign(user):
    return [in_queue(user, key) for key in ("nonconformances_to_reassign", "actions_to_reassign")]


def days_ago(days):
    return timezone.now() - timedelta(days=days)


@pytest.mark.parametrize(
    ("risk", "days"), [("critical", 30), ("major", 60), ("minor", 90), ("undetermined", 30)]
)
def test_an_action_is_due_within_the_limit_of_its_risk(cases, risk, days):
    case = cases.investigating(risk=risk)
    assert cases.action(case).due_on == in_days(days)
    for due_on in (in_days(days + 1), in_days(-1)):
        with pytest.raises(Refused, match="needs an extension"):
            cases.action(case, due_on=due_on)


@pytest.mark.parametrize("role", ["auditor", "admin"])
def test_any_active_person_completes_their_own_action_and_no_other(cases, people, role):
    case, person = cases.investigating(), getattr(people, role)
    with pytest.raises(PermissionDenied):
        actions.complete_action(person, cases.action(case), evidence="Done")
    own = cases.action(case, owner=person)
    assert list(Nonconformance.visible_to(person)) == [case]
    with pytest.raises(Refused, match="must be filled in"):
        actions.complete_action(person, own, evidence=" ")
    assert cases.complete(own).done_by == person
    for step in (lambda: cases.complete(own), lambda: actions.cancel_action(people.qa, own, reason="Why")):
        with pytest.raises(Refused, match="stands at “Done”"):
            step()


def test_one_action_serves_several_cases_unless_it_is_cancelled(cases, people):
    first, second = cases.under_way(), cases.under_way()
    action, dropped = cases.action(first), cases.action(first, criterion="None recurs")
    actions.cancel_action(people.qa, dropped, reason="Twice")
    assert EffectivenessCheck.objects.get().status == "cancelled"
    with pytest.raises(Refused, match="is cancelled"):
        actions.share_action(people.qa, second, action=dropped)
    actions.share_action(people.qa, second, action=action)
    with pytest.raises(Refused, match="Complete the action"):
        cases.close(second)
    cases.complete(action)
    assert cases.close(first).status == cases.close(second).status == "closed"


@pytest.mark.parametrize("kind", ["action", "investigation"])
def test_a_due_date_moves_only_when_a_second_person_approves(cases, people, kind):
    qa, case = people.qa, cases.investigating()
    work, later = (
        cases.action(case) if kind == "action" else case,
        {"new_due_on": in_days(100), "reason": "Parts"},
    )
    with pytest.raises(PermissionDenied):
        due_dates.request_extension(people.admin, work, **later)
    with pytest.raises(Refused, match="Give a date from"):
        due_dates.request_extension(qa, work, new_due_on=work.due_on, reason="Parts")
    declined = due_dates.request_extension(qa, work, **later)
    with pytest.raises(Refused, match="already awaits"):
        due_dates.request_extension(qa, work, **later)
    due_dates.decline_extension(people.qa2, declined, reason="Too long")
    with pytest.raises(Refused, match="stands at “Declined”"):
        due_dates.approve_extension(people.qa2, declined, proof=proof(people.qa2))
    extension = due_dates.request_extension(qa, work, **later)
    with pytest.raises(Refused, match="your own work"):
        due_dates.approve_extension(qa, extension, proof=proof(qa))
    assert extension.record.due_on == work.due_on
    assert due_dates.approve_extension(people.qa2, extension, proof=proof(people.qa2)).due_on == in_days(100)


def test_an_extension_lapses_with_the_work(cases, people):
    case, later = cases.investigating(), {"new_due_on": in_days(100), "reason": "Parts"}
    extension = due_dates.request_extension(people.analyst, case, **later)
    cases.action(flow.conclude_investigation(people.analyst, case))
    extension.refresh_from_db()
    assert extension.status == "lapsed"
    with pytest.raises(Refused, match="no longer counts"):
        due_dates.request_extension(people.analyst, case, **later)


def test_a_leavers_open_work_is_queued_and_handed_over(cases, people, pages_as):
    cases.closed()
    case, leaver = cases.investigating(), people.analyst
    action = cases.action(case, owner=leaver)
    deactivate_account(people.admin, leaver, reason="Left")
    assert to_reassign(people.qa) == [[case], [action]]
    assert leaver.url("hand-over") in pages_as(people.qa).get("/admin/assignments/reassign/").text
    with pytest.raises(Refused, match="active account"):
        owners.reassign(people.qa, action, owner=leaver, reason="Back")
    with pytest.raises(Refused, match="someone else"):
        owners.hand_over(people.qa, leaver, owner=leaver, reason="Left")
    owners.hand_over(people.qa, leaver, owner=people.qa2, reason="Left")
    assert to_reassign(people.qa) == [[], []]
    of_cases, of_actions = people.qa2.notices.order_by("pk")
    assert str(of_cases) == f"The open nonconformances of {leaver} are now yours: 1."
    assert action.number in pages_as(people.qa2).get(of_actions.get_absolute_url()).text


@pytest.fixture
def check(cases):
    """Its action was done 40 days ago, and its 30 days are over."""
    action = cases.action(
        cases.under_way(at=days_ago(50)), criterion="No chipping.", days=30, on=in_days(-45)
    )
    return cases.complete(action, on=in_days(-40)).effectiveness


def judge(user, check, verdict="effective"):
    check.refresh_from_db()
    if check.status == "running":
        effectiveness.gather_evidence(user, check)
    return effectiveness.judge_effectiveness(
        user, check, verdict=verdict, reason="See the figures.", proof=proof(user)
    )


def test_the_product_counts_recurrences_of_the_cause_in_the_period_alone(check, cases, people, pages_as):
    first_day, last_day = cases.investigating(at=days_ago(39)), cases.investigating(at=days_ago(10))
    cases.investigating(at=days_ago(40))
    cases.investigating(at=days_ago(9))
    cases.investigating(at=days_ago(20), cause="Calibration")
    again = cases.investigating(at=days_ago(15), cause="Software", title="Chips again")
    related.link_case(people.qa, again, other=check.action.nonconformances.get(), kind="recurrence")
    cases.reported(at=days_ago(20))
    effectiveness.end_periods()
    effectiveness.end_periods()
    check.refresh_from_db()
    assert check.status == "due"
    assert check.evidence["recurrences"] == [first_day.number, again.number, last_day.number]
    assert check.evidence["confirmed"] == [again.number]
    assert [(each["before"], each["after"]) for each in check.evidence["figures"]] == [
        ("0", "1"),
        ("2", "2"),
        ("0", "1"),
    ]
    assert people.qa.notices.filter(text__contains="awaits a verdict").count() == 1
    assert last_day.number in pages_as(people.qa).get(check.url("judge")).text
    told = pages_as(people.qa).get(check.get_absolute_url()).text
    assert "same root cause: 2 before, 2 after.<br>" in told
    assert f"Confirmed recurrence: {again} Chips again" in told
    assert f"not confirmed as a recurrence: {last_day} Chipped tablets" in told


def test_higher_apps_supply_the_figures_before_and_after(cases, people, plant, monkeypatch):
    def figures(record, period):
        return {"First day": period.start.date()}

    sources = [
        EvidenceSource("characteristic", Characteristic, figures),
        EvidenceSource("stream", Product, figures),
    ]
    monkeypatch.setattr(EvidenceSource, "all", lambda: sources)
    product, case = plant.product(), cases.under_way()
    with pytest.raises(Refused, match="no stream"):
        cases.action(case, criterion="Steady", stream="PRESS-9")
    with pytest.raises(Refused, match="needs a criterion"):
        cases.action(case, stream=product)
    action = cases.action(
        case, criterion="Steady", days=5, characteristic=product.characteristics.first(), stream=product
    )
    check = judge(people.qa, cases.complete(action, on=in_days(-6)).effectiveness)
    periods = {"figure": "First day", "before": str(in_days(-10)), "after": str(in_days(-5))}
    assert check.evidence["figures"][-2:] == [
        {"of": "Assay (PARA-500)", **periods},
        {"of": str(product), **periods},
    ]


def test_no_verdict_before_the_period_ends_and_no_new_criterion_after_it_starts(cases, people):
    action = cases.action(cases.under_way(), criterion="No chipping.", days=30)
    with pytest.raises(Refused, match="stands at “Planned”"):
        judge(people.qa, action.effectiveness)
    effectiveness.plan_check(people.qa, action, criterion="None at all.", days=20, reason="Stricter")
    cases.complete(action, on=in_days(-20))
    with pytest.raises(Refused, match="runs until"):
        judge(people.qa, action.effectiveness)
    with pytest.raises(Refused, match="stands at “Done”"):
        effectiveness.plan_check(people.qa, action, criterion="Anything.", reason="Easier")


def test_nobody_judges_the_action_that_they_did(cases, people):
    action = cases.action(cases.under_way(), owner=people.qa, criterion="No chipping.", days=1)
    with pytest.raises(Refused, match="your own work"):
        judge(people.qa, cases.complete(action, on=in_days(-5)).effectiveness)


def test_a_verdict_is_signed_on_evidence_that_is_current(check, cases, people):
    with pytest.raises(Refused, match="stands at “Period running”"):
        effectiveness.judge_effectiveness(
            people.qa, check, verdict="effective", reason="x", proof=proof(people.qa)
        )
    effectiveness.end_periods()
    cases.investigating(at=days_ago(20))
    with pytest.raises(Refused, match="evidence has changed"):
        judge(people.qa, check)
    effectiveness.gather_evidence(people.qa, check)
    with pytest.raises(Refused, match="effective, ineffective or inconclusive"):
        judge(people.qa, check, "due")
    assert judge(people.qa, check, "inconclusive").is_locked
    with pytest.raises(Refused, match="stands at “Inconclusive”"):
        judge(people.qa, check)
    assert not check.action.follow_ups.exists()


def test_ineffective_opens_a_linked_follow_up_and_leaves_the_closure_intact(check, cases, people):
    case = cases.close(check.action.nonconformances.get())
    judge(people.qa, check, "ineffective")
    follow_up = check.action.follow_ups.get()
    assert (follow_up.origin, follow_up.status) == ("follow_up", "reported")
    assert RelatedCase.of(follow_up).get().other == case
    assert verify() == []


def test_a_client_that_follows_changes_learns_that_an_action_was_shared(cases, people, api_as):
    first, second = cases.under_way(), cases.under_way()
    action, api = cases.action(first), api_as(people.qa)
    seal()
    position = api.get("/api/v1/actions/?changed_since=0").json()["position"]
    actions.share_action(people.qa, second, action=action)
    seal()
    [changed] = api.get(f"/api/v1/actions/?changed_since={position}").json()["results"]
    assert set(changed["nonconformances"]) == {first.number, second.number}


def test_raising_a_risk_or_serving_a_graver_case_brings_actions_forward(cases, people):
    case = cases.investigating(risk="minor")
    late, soon = cases.action(case), cases.action(case, due_on=in_days(5))
    flow.assess(people.qa, case, category=case.category, risk="major", reason="More batches")
    assert [action.due_on for action in case.actions.all()] == [in_days(60), soon.due_on]
    actions.share_action(people.qa, cases.investigating(risk="critical"), action=late)
    assert case.actions.first().due_on == in_days(30)
    assert late.owner.notices.filter(text__contains="is now due").count() == 2


def test_an_action_on_the_wrong_case_is_moved_and_never_left_without_one(cases, people):
    wrong, right = cases.under_way(), cases.under_way()
    action = cases.action(wrong)
    with pytest.raises(Refused, match="serves no other case"):
        actions.unlink_action(people.qa, wrong, action=action, reason="Wrong case")
    actions.share_action(people.qa, right, action=action)
    actions.unlink_action(people.qa, wrong, action=action, reason="Wrong case")
    assert list(action.nonconformances.all()) == [right]


def test_a_cancelled_cases_check_asks_for_no_verdict_until_it_is_reopened(cases, people):
    case = cases.under_way(risk="minor")
    cases.complete(cases.action(case, criterion="No chipping.", days=1), on=in_days(-5))
    effectiveness.end_periods()
    cancelling.cancel_nonconformance(people.qa, case, reason="A test entry")
    assert EffectivenessCheck.objects.get().status == "cancelled"
    closing.reopen_nonconformance(people.qa, case, reason="It was real", proof=proof(people.qa))
    effectiveness.end_periods()
    assert (case.status, EffectivenessCheck.objects.get().status) == ("actions", "due")


def test_a_leavers_case_is_assessed_again_without_naming_an_owner(cases, people):
    case = cases.assessed()
    deactivate_account(people.admin, people.analyst, reason="Left")
    assert flow.assess(people.qa, case, category=case.category, risk="major", reason="x").owner == people.qa


def test_an_extension_is_to_a_date_within_the_coming_year_and_its_page_shows_the_work(
    cases, people, pages_as
):
    action = cases.action(cases.under_way(at=days_ago(200)), on=in_days(-190))
    for day in (in_days(-1), in_days(366)):
        with pytest.raises(Refused, match="Give a date from"):
            due_dates.request_extension(action.owner, action, new_due_on=day, reason="Parts")
    extension = due_dates.request_extension(action.owner, action, new_due_on=in_days(0), reason="Parts")
    assert "Replace the punches." in pages_as(people.qa).get(extension.url("approve")).text
    Extension.objects.update(new_due_on=in_days(-1))  # A day has gone by.
    with pytest.raises(Refused, match="date has passed"):
        due_dates.approve_extension(people.qa, extension, proof=proof(people.qa))
    assert in_queue(people.qa, "extensions_to_approve") == []
    assert in_queue(people.qa, "extensions_to_decline") == [extension]


def test_a_date_is_brought_forward_at_once_and_never_put_off_that_way(cases, people):
    action = cases.action(cases.under_way())
    extension = due_dates.request_extension(action.owner, action, new_due_on=in_days(99), reason="Parts")
    for day in (in_days(-1), in_days(61)):
        with pytest.raises(Refused, match="before the present one"):
            due_dates.bring_forward(people.qa, action, due_on=day, reason="Urgent")
    assert due_dates.bring_forward(people.qa, action, due_on=in_days(3), reason="Urgent").due_on == in_days(3)
    extension.refresh_from_db()
    assert extension.status == "lapsed"


def test_the_case_of_an_owner_who_may_no_longer_investigate_waits_to_be_reassigned(cases, people):
    case = cases.investigating()
    cases.action(case, owner=people.analyst)
    User.objects.filter(pk=people.analyst.pk).update(roles=["auditor"])
    assert to_reassign(people.qa) == [[case], []]


def test_an_action_completed_by_mistake_is_reopened_unless_a_closure_rests_on_it(check, cases, people):
    action = actions.reopen_action(people.qa, check.action, reason="It was the other press.")
    check.refresh_from_db()
    assert (action.status, action.done_by, check.status, check.ends_on) == ("open", None, "planned", None)
    cases.close(cases.complete(action).nonconformances.get())
    with pytest.raises(Refused, match="A closure was signed on it"):
        actions.reopen_action(people.qa, action, reason="x")


def test_a_mistaken_verdict_is_withdrawn_by_signature_and_its_follow_up_stays(check, people):
    qa = people.qa
    judge(qa, check, "ineffective")
    with pytest.raises(Refused, match="A verdict was signed"):
        actions.reopen_action(qa, check.action, reason="x")
    effectiveness.reopen_check(qa, check, reason="Wrong check", proof=proof(qa))
    assert in_queue(qa, "checks_to_judge") == [check]
    judge(qa, check, "ineffective")
    assert check.action.follow_ups.get().is_open
    assert verify() == []
