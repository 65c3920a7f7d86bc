import re
from datetime import timedelta
from html import unescape

import pytest
from django.core.cache import cache
from django.utils import timezone

from frame.accounts import services as accounts
from frame.inbox import digest, tasks, work
from frame.records.models import Notice, User
from harness.busy_site import BusySite
from harness.fixtures.cases import in_queue


@pytest.fixture
def site(people):
    site = BusySite(people)
    site.add_round()
    return site


def counts(user):
    return {each.queue.key: each.count for each in work.work_of(user) if each.count}


def tallies(data):
    if isinstance(data, dict) and "records" in data:
        yield data
    elif isinstance(data, dict | list):
        for part in data.values() if isinstance(data, dict) else data:
            yield from tallies(part)


def test_each_role_sees_its_work_and_every_figure_leads_to_just_its_records(site, people, pages_as, api_as):
    watched = {"open_alarms": 1, "held_batches": 2, "critical": 1}
    assert counts(people.auditor) == {"uncleared_alarms": 1, "held_batches": 2, "critical": 1}
    assert counts(people.reporter) == {"my_actions": 1, "my_reports": 6}
    assert counts(people.analyst) == watched | {"my_investigations": 2, "oos_to_check": 1}
    assert counts(people.qa) == watched | {
        "cards_to_review": 3,
        "batch_decisions": 2,
        "batches_to_release": 1,
        "nonconformances_to_close": 3,
        "checks_to_judge": 1,
        "extensions_to_approve": 1,
        "specifications_to_approve": 1,
        "to_assess": 2,
        "reviews_to_write": 1,
    }

    api, pages = api_as(people.qa), pages_as(people.qa)
    year = api.get("/api/v1/dashboard/figures/").json()
    assert year["reported"]["count"] == year["by_month"][-1]["count"] == 10
    risks = {each["name"]: each["count"] for each in year["by_risk"]}
    assert risks == {"critical": 1, "major": 6, "minor": 1, "undetermined": 0, "": 2}
    assert [(each["name"], each["count"]) for each in year["by_cause"]] == [("Equipment wear or failure", 6)]
    assert year["recurrence"]["percent"] == 10
    assert year["right_first_time"]["percent"] == pytest.approx(100 * 5 / 6)

    home = unescape(pages.get("/admin/").text)
    queues = api.get("/api/v1/dashboard/work/").json()
    assert all(f'href="{each["records"]["page"]}"' in home for each in tallies(queues) if each["count"])
    for tally in tallies([year, queues]):
        url = tally["records"]["page"]
        assert len(pages.get(url).context["rows"]) == tally["count"], url
    listed = api.get("/api/v1/batches/", year["right_first_time"]["part"]["records"]["filters"])
    assert len(listed.json()["results"]) == 5


def test_an_account_waits_for_qa_once_its_owner_has_chosen_a_password(people):
    owner = accounts.create_account(
        people.admin, username="new", full_name="New", roles=["qa"], password="a-temporary-one"
    )
    assert counts(people.qa) == {}
    accounts.change_own_password(owner, password="chosen-by-its-owner")
    assert (counts(people.qa), counts(owner)) == ({"accounts_to_confirm": 1}, {})


def test_a_backlog_is_counted_only_so_far(cases, people, pages_as, monkeypatch):
    monkeypatch.setattr(work, "MOST_COUNTED", 1)
    cases.reported(), cases.reported()
    assert "<strong>1+</strong> Nonconformances to assess" in pages_as(people.qa).get("/admin/").text


def test_a_queue_that_asks_python_looks_beyond_its_first_records(cases, people, monkeypatch):
    monkeypatch.setattr("frame.workflow.queues.AT_ONCE", 2)
    for _case in range(3):
        cases.assessed("minor", by=people.qa2)
    cases.complete(cases.action(cases.under_way(investigator=people.qa, by=people.qa2)))
    assert counts(people.qa2)["nonconformances_to_close"] == 1


def test_a_queue_asks_python_only_of_the_records_that_could_fail(cases, people, monkeypatch):
    asked, own, other = [], cases.assessed("minor", by=people.qa2), cases.assessed("minor")
    monkeypatch.setattr("apps.capa.services.signers._authors", lambda case: asked.append(case))
    assert (in_queue(people.qa2, "nonconformances_to_close"), asked) == ([other], [own])


def test_own_work_does_not_wait_for_ones_own_signature(cases, people):
    cases.complete(cases.action(cases.under_way(investigator=people.qa)))
    assert "nonconformances_to_close" not in counts(people.qa)
    assert counts(people.qa2)["nonconformances_to_close"] == 1


def test_the_work_of_someone_who_has_left_is_shown_to_qa(cases, people):
    cases.action(cases.under_way())
    User.objects.filter(username__in=["analyst", "reporter"]).update(is_active=False)
    assert counts(people.qa) == {"nonconformances_to_reassign": 1, "actions_to_reassign": 1}


def test_all_but_an_auditor_are_offered_a_report_and_only_quality_staff_the_trends(people, pages_as):
    for name in ("reporter", "analyst", "qa", "auditor", "admin"):
        text = pages_as(getattr(people, name)).get("/admin/").text
        assert ("primary report" in text) == (name != "auditor")
        assert ("The last twelve months" in text) == (name not in ("reporter", "admin"))


def test_the_guide_leads_from_accounts_to_the_first_release_and_then_goes(people, plant, lab, pages_as):
    def offered(user):
        guide = pages_as(user).get("/admin/").context["guide"]
        return [step.url() for step, is_done, is_mine in guide if is_mine and not is_done]

    assert offered(people.admin) == ["/admin/records/user/add/"]
    assert offered(people.analyst)[0] == "/admin/products/product/add/"
    draft = plant.draft()
    assert offered(people.qa)[0] == draft.get_absolute_url()
    assert offered(people.admin) == []
    batch = plant.batch(plant.approve(draft).product)
    assert offered(people.analyst) == [batch.get_absolute_url(), "/admin/files/import/add/"]
    lab.fill(batch)
    assert offered(people.analyst) == ["/admin/files/import/add/"]
    assert offered(people.qa)[-1] == batch.get_absolute_url()
    lab.review(batch)
    lab.release(batch)
    assert offered(people.analyst) == []


def test_the_digest_comes_once_a_day_and_only_to_those_with_something_due(
    cases, people, mailbox, django_capture_on_commit_callbacks
):
    today = timezone.localdate()
    case = cases.under_way()
    soon = cases.action(case, due_on=today + timedelta(3))
    cases.action(case, owner=people.analyst, due_on=today + timedelta(20))
    Notice.objects.update(awaits_mail=False)  # Those of the assignments.
    with mailbox.listening(), django_capture_on_commit_callbacks(execute=True):
        tasks.send_digests()
        tasks.send_digests()
    (mail,) = mailbox
    assert (mail["To"], mail["Subject"]) == (people.reporter.email, f"[QMS] Your work on {today}")
    assert f"{soon.number} is due on {soon.due_on}: Replace the punches." in mail.get_content()

    people.reporter.notices.update(at=timezone.now() - timedelta(1))
    cache.set(digest.LAST_ROUND, (today - timedelta(1), Notice.objects.latest("pk").pk))
    tasks.send_digests()
    assert people.reporter.notices.filter(record_table="").count() == 2


def test_a_later_round_of_digests_looks_only_at_those_who_have_had_news(cases, people, monkeypatch):
    case, examined, what_is_due = cases.under_way(), [], digest._what_is_due
    assert people.reporter.is_active
    tasks.send_digests()
    monkeypatch.setattr(
        digest, "_what_is_due", lambda user, queues: examined.append(user) or what_is_due(user, queues)
    )
    tasks.send_digests()
    assert examined == []
    soon = cases.action(case, due_on=timezone.localdate() + timedelta(3))
    tasks.send_digests()
    assert examined == [people.reporter]
    assert f"{soon.number} is due" in people.reporter.notices.get(record_table="").text


def test_a_products_page_draws_its_latest_results_against_their_limits(
    plant, lab, people, pages_as, monkeypatch
):
    monkeypatch.setattr("apps.inspections.admin.trends.LATEST", 10)
    product = plant.product()
    for number, value in enumerate(["90.0", *["99.0", "101.0"] * 5]):
        lab.send(plant.batch(product, f"B{number}"), "assay", value, measured_at=timezone.now())
    page = pages_as(people.auditor).get(product.get_absolute_url())
    (panel,) = (each for each in page.context["panels"] if each.title == "Trends and capability")
    ((chart, _links),) = panel.context["charts"]
    assert [trace.y for trace in chart.traces] == [[99, 101] * 5, [105] * 10, [95] * 10]
    # Cpk = 5 / (3 × 2 / 1.128), and Ppk = 5 / (3 × √(10/9)).
    assert re.search(r"<td>0\.94</td><td>1\.58</td>", page.text)


@pytest.mark.parametrize(
    ("rule", "units", "line"),
    [
        ({"rule": "dissolution", "q": "80"}, 6, ("Q", [80])),
        ({"rule": "uniformity"}, 10, ("Upper limit", [15])),
    ],
)
def test_a_staged_test_is_drawn_against_its_limit_too(rule, units, line, plant, lab, people, pages_as):
    product = plant.product(limits=[{"code": "staged", "unit": "%", **rule}])
    lab.send(plant.batch(product), "staged", *["99", "100"] * (units // 2))
    panels = pages_as(people.qa).get(product.get_absolute_url()).context["panels"]
    ((chart, _links),) = next(each for each in panels if "charts" in each.context).context["charts"]
    assert [(trace.name, trace.y) for trace in chart.traces[1:]] == [line]


def test_each_line_of_a_text_with_arabic_has_its_own_direction_and_stays_text(cases, people, pages_as):
    case = cases.reported(description="<b>Chipped</b>\nكسر في B001 أمس")
    page = pages_as(people.qa).get(case.get_absolute_url()).text
    assert "<dd><bdi>&lt;b&gt;Chipped&lt;/b&gt;</bdi><br><bdi>كسر في B001 أمس</bdi></dd>" in page


def test_a_batchs_page_shows_its_actions_and_all_that_it_went_into(plant, cases, people, pages_as):
    product = plant.product()
    lot = plant.batch(product, "LOT")
    far = plant.batch(product, "FAR", lots=[plant.batch(product, "NEAR", lots=[lot])])
    action = cases.action(cases.under_way(batches=[lot]))
    panels = {each.title: each for each in pages_as(people.qa).get(lot.get_absolute_url()).context["panels"]}
    assert [row[0] for row in panels["Went into, through other batches"].context["rows"]] == [far]
    assert [row[0] for row in panels["Actions from its nonconformances"].context["rows"]] == [action]
