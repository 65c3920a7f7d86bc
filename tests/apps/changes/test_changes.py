import json
from datetime import timedelta

import pytest
from django.utils import timezone

from apps.changes.models import Change, ChangeRules, Question, Task
from apps.procedures.models import ProcedureVersion
from apps.products.services.specifications import draft_specification
from frame.audit.verification import verify
from frame.model_versions.models import ModelVersion
from frame.model_versions.services.fitting import fit_now
from frame.records.models import Signature
from frame.setup.appearance import optional_apps
from frame.site.models import SiteSettings
from frame.workflow.revisions import revision
from harness.fixtures.cases import in_queue
from harness.fixtures.changes import import_csv
from harness.fixtures.documents import text_of
from harness.fixtures.people import take, take_step
from harness.fixtures.process import Press
from qms import sdk


def day(offset):
    return timezone.localdate() + timedelta(days=offset)


def fresh(record):
    return type(record).objects.get(pk=record.pk)


@pytest.fixture
def product(plant):
    return plant.product()


@pytest.fixture
def ready(plant, lab, product):
    def batch(number, made):
        batch = plant.batch(product, number, manufactured_on=made)
        lab.fill(batch)
        lab.review(batch)
        return batch

    return batch


def test_both_record_types_conform(people, changes):
    waiting = changes.requested()
    take(people.analyst, waiting, "add-task", description="Order them.", owner=people.reporter)
    changes.assess(changes.requested(made_on=day(-1)))
    take(
        people.analyst,
        changes.approve(changes.requested()),
        "add-task",
        description="Fit.",
        owner=people.reporter,
    )
    temporary = changes.requested(kind="temporary", expires_on=day(-3), on=day(-40))
    take(people.qa, changes.approve(temporary), "take-effect", on=day(-35))
    for start in (0, -30, -31):
        watched = take(people.qa, changes.approve(changes.requested()), "take-effect", on=day(start))
    take(people.qa, watched, "check", outcome="as_intended", reason="No chipping.")
    take(people.analyst, changes.requested(), "withdraw", reason="Asked twice.")
    everyone = [people.reporter, people.analyst, people.qa, people.qa2, people.auditor, people.admin]
    sdk.check_record_type(Change, everyone)
    sdk.check_record_type(Task, everyone)
    assert verify() == []


def test_the_sites_questions_decide_which_functions_approve(people, changes):
    with sdk.acting(people.qa):
        production = sdk.Team.objects.create(name="Production")
        production.members.add(people.reporter)
    take(
        people.qa, ChangeRules.current(), "add-question", text="Does it touch the press?", function=production
    )
    assert not changes.assess(changes.requested(), "no").approvals.exists()
    with pytest.raises(sdk.Refused, match="Production has no member who did not write"):
        changes.assess(changes.requested(people.reporter), "yes")

    change = changes.assess(changes.requested(people.qa), "yes")
    take(people.qa, Question.objects.last(), "edit", text="Reworded", reason="Clearer.")
    assert [each.question for each in change.answers.all()][4:] == ["Does it touch the press?"]
    with pytest.raises(sdk.Refused, match="Each function affected"):
        take(people.qa2, change, "approve")
    take(people.reporter, *in_queue(people.reporter, "changes_to_endorse"), "endorse")
    take(people.reporter, change, "send-back", reason="On second thoughts.")
    changes.assess(change, "yes")
    assert in_queue(people.reporter, "changes_to_endorse") == [change]
    take(people.reporter, change, "endorse")
    with pytest.raises(sdk.Refused, match="your own work"):
        take(people.qa, change, "approve")
    assert take(people.qa2, change, "approve").status == "approved"


def test_a_version_that_joins_later_needs_every_approval_again(people, changes, procedures, product):
    with sdk.acting(people.qa):
        production = sdk.Team.objects.create(name="Production")
        production.members.add(people.reporter)
    change = changes.assess(changes.requested(products=[product]), functions=[production])
    late = {
        "specification": draft_specification(people.analyst, product),
        "procedureversion": procedures.approve(procedures.draft()),
    }
    take(people.reporter, change, "endorse")
    for field, version in late.items():  # One joins after the function's approval, and one after QA's too.
        take(people.analyst, change, "carry", **{field: version})
        with pytest.raises(sdk.Refused, match="Awaits approval"):
            take(people.qa, change, "take-effect")
        with pytest.raises(sdk.Refused, match="Each function affected"):
            take(people.qa, change, "approve")
        take(people.reporter, *in_queue(people.reporter, "changes_to_endorse"), "endorse")
        take(people.qa, *in_queue(people.qa, "changes_to_approve"), "approve")
    assert len(json.loads(Signature.of(change).latest("pk").snapshot)["content"]["items"]) == 2
    assert take(people.qa, fresh(change), "take-effect").status == "effective"
    assert verify() == []


def test_a_carried_draft_stays_as_it_was_approved_and_taking_it_off_clears_the_approvals(
    people, changes, procedures, product, pages_as
):
    with sdk.acting(people.qa):
        production = sdk.Team.objects.create(name="Production")
        production.members.add(people.reporter)
    change = changes.assess(changes.requested(products=[product]), functions=[production])
    draft, procedure = draft_specification(people.analyst, product), procedures.draft()
    take(people.analyst, change, "carry", specification=draft, procedureversion=procedure)
    edits = [
        lambda: take(people.analyst, draft.limits.first(), "edit", lower="90.0", reason="Wider."),
        lambda: take(people.analyst, procedure, "edit", title="Cleaning less often"),
    ]

    def edits_offered():
        records, pages = (draft, draft.limits.first(), procedure), pages_as(people.analyst)
        return [each.url("edit") in pages.get(each.get_absolute_url()).text for each in records]

    edits[0]()
    assert all(edits_offered())
    assert "90.0" in pages_as(people.qa).get(change.url("approve")).text
    for user, step in ((people.reporter, "endorse"), (people.qa, "approve")):
        take(user, change, step)
        for edit in edits:
            with pytest.raises(sdk.Refused, match="approvals that cover it"):
                edit()
        assert not any(edits_offered())
    take(people.qa, change, "drop", item=change.items.first(), reason="It needs more work.")
    assert (change.status, change.approvals.get().signed_by) == ("assessed", None)
    assert edits[1]().title == "Cleaning less often"


def test_versions_and_actions_follow_their_change_all_together_or_not_at_all(
    people, changes, procedures, plant, product, cases, pages_as
):
    action = cases.action(cases.under_way(), owner=people.analyst, criterion="No chipping.", days=20)
    change = changes.approve(changes.requested(products=[product], actions=[action]))
    specification = draft_specification(people.analyst, product, change="Tighter.")
    procedure = procedures.revised(procedures.issue(procedures.draft()).procedure)
    take(people.analyst, change, "carry", specification=specification, procedureversion=procedure)
    take(people.qa2, specification, "edit", change="Tighter still.", product_name="")
    take(people.qa, change, "approve")
    task = take(people.analyst, change, "add-task", description="Fit them.", owner=people.reporter)
    with pytest.raises(sdk.Refused, match="takes effect with this change"):
        plant.approve(specification)
    with pytest.raises(sdk.Refused, match="complete when this change takes effect"):
        cases.complete(action)
    with pytest.raises(sdk.Refused) as refusal:
        take(people.qa, change, "take-effect")
    assert "Complete the task" in str(refusal.value) and "SOP-1 v2: It stands at “Draft”" in str(
        refusal.value
    )
    assert fresh(specification).status == "draft" and in_queue(people.qa, "changes_to_put_into_effect") == []

    take(people.reporter, task, "complete", evidence="Work order 4.")
    procedures.approve(procedure)
    pages, seen = pages_as(people.qa), revision(change)
    assert "95.0–105.0" in pages.get(change.url("take-effect")).text
    take(people.qa2, specification, "comment", text="Is it tight enough?")
    assert "changed after you opened it" in take_step(pages, change, "take-effect", revision=seen).text
    with pytest.raises(sdk.Refused, match="PARA-500 v2: You cannot approve your own work"):
        take(people.qa2, change, "take-effect")
    assert take_step(pages, change, "take-effect").status_code == 302

    assert (
        fresh(specification).effective_on
        == fresh(procedure).effective_on
        == fresh(change).effective_on
        == day(0)
    )
    assert Signature.of(specification).get().user == people.qa
    assert ProcedureVersion.objects.get(ProcedureVersion.in_force()) == procedure
    assert (fresh(action).status, fresh(action).effectiveness.ends_on) == ("done", day(20))
    assert plant.batch(product).specification == specification
    assert verify() == []


def test_a_version_that_cannot_take_effect_today_takes_the_rest_back(people, changes, procedures, product):
    later = draft_specification(people.analyst, product)
    take(people.qa, later, "approve", effective_on=day(9))
    change, procedure = (
        changes.approve(changes.requested(products=[product])),
        procedures.approve(procedures.draft()),
    )
    take(people.analyst, change, "carry", procedureversion=procedure)
    take(people.analyst, change, "carry", specification=draft_specification(people.analyst, product))
    take(people.qa, change, "approve")
    with pytest.raises(sdk.Refused, match="takes effect on"):
        take(people.qa, change, "take-effect")
    assert (fresh(change).status, fresh(procedure).status) == ("approved", "approved")


def test_a_model_goes_into_use_with_its_change(people, changes, pages_as):
    take(
        people.qa,
        ChangeRules.current(),
        "edit",
        required_for=[ModelVersion._meta.label_lower],
        reason="Policy",
    )
    press = Press(people)
    press.run(600)
    first = press.watch()
    second = fit_now(people.analyst, first.subject, plugin="hotelling_t2")
    with pytest.raises(sdk.Refused, match="only through a change"):
        take(people.qa, second, "approve")
    change = take(people.analyst, changes.approve(changes.requested()), "carry", modelversion=second)
    take(people.qa, change, "approve")
    pages = pages_as(people.qa)
    assert f"{second}: Details" in pages.get(change.url("take-effect")).text
    assert take_step(pages, change, "take-effect").status_code == 302
    assert (fresh(first).status, fresh(second).status) == ("retired", "approved")


def test_a_site_can_require_a_change_for_every_version_after_the_first(people, changes, plant):
    take(people.qa, ChangeRules.current(), "edit", required_for=["products.specification"], reason="Policy")
    product = plant.product()
    draft = draft_specification(people.analyst, product)
    with pytest.raises(sdk.Refused, match="only through a change"):
        plant.approve(draft)
    assert in_queue(people.analyst, "specifications_without_a_change") == [draft]
    with pytest.raises(sdk.Refused, match="does not name"):
        take(people.analyst, changes.requested(), "carry", specification=draft)
    dropped = take(people.analyst, changes.requested(products=[product]), "carry", specification=draft)
    take(people.qa, dropped, "reject", reason="No.")
    with pytest.raises(sdk.Refused, match="only through a change"):
        plant.approve(draft)
    change = take(people.analyst, changes.requested(products=[product]), "carry", specification=draft)
    take(people.qa, changes.approve(change), "take-effect")
    assert fresh(draft).status == "approved"


def test_switched_off_it_requires_nothing(people, plant, product):
    take(people.qa, ChangeRules.current(), "edit", required_for=["products.specification"], reason="Policy")
    others = [app.label for app in optional_apps() if app.label != "changes"]
    take(people.qa, SiteSettings.objects.get(), "apps", in_use=others, reason="Not used")
    assert plant.approve(draft_specification(people.analyst, product)).status == "approved"


def test_an_emergency_change_keeps_the_batches_made_since_until_it_is_approved(
    people, changes, lab, product, ready, pages_as
):
    earlier, since, undated = ready("B1", day(-6)), ready("B2", day(-5)), ready("B3", None)
    change = changes.requested(people.qa2, products=[product], made_on=day(-5))
    assert [bool(lab.blockers(each)) for each in (earlier, since, undated)] == [False, True, True]
    assert in_queue(people.qa, "batches_to_release") == [earlier]
    with pytest.raises(sdk.Refused, match="not yet approved"):
        lab.release(since, reason="It is urgent.")
    for step, values in [("withdraw", {}), ("reject", {}), ("edit", {"products": [], "actions": []})]:
        with pytest.raises(sdk.Refused):
            take(people.qa2, change, step, reason="To free them.", **values)
    changes.approve(change)
    assert lab.release(since).status == "released"
    assert change.number in pages_as(people.qa).get(since.get_absolute_url()).text
    assert take(people.qa, change, "take-effect").effective_on == day(-5)


def test_a_batch_made_under_a_rejected_change_needs_a_justification(people, changes, lab, product, ready):
    trial, other = ready("B1", day(-1)), ready("B2", day(-1))
    change = take(people.analyst, changes.requested(products=[product]), "name-batches", batches=[trial])
    assert lab.blockers(other) == []
    take(people.qa, change, "reject", reason="The trial failed.")
    with pytest.raises(sdk.Refused, match="Justify the release"):
        lab.release(trial)
    assert lab.release(trial, reason="It was tested in full.").status == "released"


def test_rejecting_an_emergency_change_flags_the_batches_released_under_it(
    people, changes, lab, product, ready
):
    earlier, since = (lab.release(ready(number, day(made))) for number, made in (("B1", -6), ("B2", -5)))
    change = changes.requested(people.qa2, products=[product], made_on=day(-5))
    take(people.qa, change, "reject", reason="The punches are not qualified.")
    assert not earlier.standing_holds
    assert change.number in since.standing_holds.get().reason


def test_a_temporary_change_expires(people, changes, lab, plant, product, ready):
    change = changes.requested(products=[product], kind="temporary", expires_on=day(-2), on=day(-9))
    take(people.analyst, change, "carry", specification=draft_specification(people.analyst, product))
    take(people.qa, changes.approve(change), "take-effect")
    assert in_queue(people.qa, "expired_changes") == [change]
    assert "after its last day" in lab.blockers(ready("B1", day(0)))[0]
    with pytest.raises(sdk.Refused, match="PARA-500 v2: It is still in use"):
        take(people.qa, change, "end", ended_on=day(0), reason="Put back.")
    plant.approve(draft_specification(people.analyst, product))
    assert take(people.qa, change, "end", ended_on=day(0), reason="Put back.").check_on == day(1)
    assert in_queue(people.qa, "expired_changes") == []


def test_the_check_compares_before_with_after_and_trends_mark_the_day(
    people, changes, lab, plant, product, pages_as
):
    for number, (offset, assay) in enumerate(
        [(-70, "104.0"), (-45, "96.0"), (-35, "97.0"), (-20, "99.0"), (-9, "101.0")]
    ):
        batch = plant.batch(product, f"B{number}", manufactured_on=day(offset))
        lab.send(batch, "assay", assay, measured_at=timezone.now() + timedelta(days=offset))
    made_before = plant.batch(product, "OLD", manufactured_on=day(-31))
    lab.send(made_before, "assay", "95.0", measured_at=timezone.now() - timedelta(days=5))
    assay = product.characteristics.get(code="assay")
    early = take(people.qa, changes.approve(changes.requested()), "take-effect", on=day(-29))
    with pytest.raises(sdk.Refused, match="watched until"):
        take(people.qa, early, "check", outcome="as_intended", reason="It looks good.")
    change = changes.approve(changes.requested(products=[product]), characteristics=[assay])
    take(people.qa, change, "take-effect", on=day(-30))
    take(people.qa, change, "check", outcome="not_as_intended", reason="Still chipping.")
    means = [
        (each["before"], each["after"]) for each in change.evidence["figures"] if each["figure"] == "Mean"
    ]
    assert means == [("96.5", "100")] and change.follow_up.product == product
    assert [each["after"] for each in change.evidence["figures"] if "Left out" in each["figure"]] == ["1"]

    pages = pages_as(people.qa)
    (trends,) = (
        each for each in pages.get(product.get_absolute_url()).context["panels"] if "charts" in each.context
    )
    mark = trends.context["charts"][0][0].traces[-1]
    assert (mark.name, mark.x) == (change.number, ["B3", "B3"])
    printed = text_of(pages.get(f"/admin/print/changes.change/{change.pk}/"))
    assert all(
        part in printed for part in ("96.5", "It did not work as intended", "shelf life", "PARA-500 B4")
    )
    assert take(people.qa2, change, "reopen", reason="Misread.").status == "effective"
    assert verify() == []


def test_history_marks_trends_and_keeps_no_batch_back(people, lab, product, ready, pages_as):
    rows = [
        "number,title,status,products,requested_on,effective_on,closed_on,expires_on,owner",
        f"CC/19/4,Old dryer,closed,para-500,{day(-90)},{day(-80)},{day(0)},{day(-70)},",
        f"CC/19/5,New dryer,requested,PARA-500,{day(-9)},,,,analyst",
    ]
    import_csv(people.qa, "changes", "\n".join(rows))
    old, still_open = Change.objects.order_by("pk")
    assert (str(old), old.source_system) == ("CC/19/4", "Earlier system")
    assert lab.blockers(ready("B1", day(-1))) == []
    assert in_queue(people.analyst, "changes_to_assess") == [still_open]
    assert [mark for hook in sdk.TrendMarks.all() for mark in hook.of(product.pk)] == [(day(-80), "CC/19/4")]
    assert b"Old dryer" in b"".join(pages_as(people.qa).get(Change.list_url(export="csv")))
    assert verify() == []


def test_the_api_requests_and_assesses(people, product, api_as):
    api, _approver = api_as(people.analyst), people.qa
    made = api.post(
        "/api/v1/changes/", {"title": "Sieve", "description": "Finer.", "products": ["PARA-500"]}
    ).json()
    answers = {f"impact_{each.pk}": "no" for each in ChangeRules.current().questions.all()}
    assessed = api.post(
        f"/api/v1/changes/{made['number']}/assess/", answers | {"criterion": "No lumps."}
    ).json()
    assert (assessed["status"], assessed["products"], len(assessed["answers"])) == (
        "assessed",
        ["PARA-500"],
        4,
    )


def test_a_change_in_effect_says_what_is_still_to_come(people, changes, pages_as):
    for fields, coming in (
        ({}, f"Check on {day(30)}"),
        ({"kind": "temporary", "expires_on": day(9)}, f"Undo it by {day(9)}"),
    ):
        change = take(people.qa, changes.approve(changes.requested(**fields)), "take-effect")
        page = pages_as(people.qa).get(change.get_absolute_url()).text
        assert coming in page and "Nothing more is needed" not in page


def test_an_owner_who_is_the_last_possible_approver_is_told_to_reassign_it(changes, people):
    change = changes.requested(by=people.qa, owner=people.qa2)
    with pytest.raises(sdk.Refused, match="Reassign it"):
        changes.assess(change)
    change = take(people.qa2, change, "reassign", owner=people.analyst, reason="I must approve it.")
    assert take(people.qa2, changes.assess(change), "approve").status == "approved"
