"""The metrics of a small planted history. Every expected value is worked by hand from it."""

import csv
import io
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest
from django.apps import apps
from django.core.files.base import ContentFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.capa.models import Action, Nonconformance
from apps.capa.services import actions, cancelling, flow, related
from apps.products.services import release
from frame.assignments.due_dates import approve_extension, request_extension
from frame.imports.services.preparing import upload_file
from frame.imports.services.running import import_now
from frame.metrics import kept, tasks
from frame.metrics.figures import figures_of
from frame.metrics.kinds import Metric
from frame.metrics.models import Target
from frame.metrics.scope import Period, Scope
from frame.records.acting import acting
from frame.site.current import site_changed
from frame.site.models import Area, SiteSettings
from frame.workflow.steps import step_named
from harness.busy_site import BusySite
from harness.fixtures.people import proof

QUARTER = {"first_day": "2025-01-01", "last_day": "2025-03-31"}


def day(month, number, year=2025):
    return date(year, month, number)


def noon(*when):
    return timezone.make_aware(datetime.combine(day(*when), datetime.min.time())) + timedelta(hours=12)


@pytest.fixture
def ask(people, api_as):
    api = api_as(people.auditor)

    def ask(**query):
        answer = api.get("/api/v1/metrics/", query)
        assert answer.status_code == 200, answer.text
        return {each["key"]: each for each in answer.json()["figures"]}

    return ask


def share(figure, side="total"):
    return figure[side]["part"]["count"], figure[side]["count"]


def set_target(people, metric, value):
    return step_named(Target, "add").service(people.qa, metric=metric, value=Decimal(value))


@pytest.fixture
def history(cases, plant, people):
    """A case is due 30 days after its report.

    | Reported   | Closed | Where  | Other                                                         |
    | 2024-11-01 | open   |        |                                                               |
    | 01-10      | 01-14  | a room | on time, 4 days                                               |
    | 01-20      | 03-01  | hall   | late, 40 days, repeats the one above                          |
    | 02-01      | 03-13  |        | 40 days, on time by an action due 03-15 and done 03-12        |
    | 02-10      | 04-02  |        | of the product                                                |
    | 03-31      | open   |        | affects the product's batch; an action due 03-20 is not done  |
    | 02-15      |        |        | cancelled                                                     |
    """
    with acting(people.admin):
        hall = Area.objects.create(code="HALL", name="Hall")
        room = Area.objects.create(code="R1", name="Room", within=hall)
    product = plant.product()

    def minor(reported, closed, **more):
        case = cases.assessed("minor", at=noon(*reported), **more)
        return cases.close(case, justification="Cosmetic", on=day(*closed))

    def action(case, due_on):
        planned = cases.action(case)
        Action.objects.filter(pk=planned.pk).update(due_on=due_on)
        return planned

    cases.reported(at=noon(11, 1, 2024))
    first = minor((1, 10), (1, 14), area=room)
    related.link_case(people.qa, minor((1, 20), (3, 1), area=hall), other=first, kind="recurrence")
    mended = cases.under_way(at=noon(2, 1))
    cases.complete(action(mended, day(3, 15)), on=day(3, 12))
    cases.close(mended, on=day(3, 13))
    minor((2, 10), (4, 2), product=product)
    last = cases.under_way(at=noon(3, 31), batches=[plant.batch(product)])
    action(last, day(3, 20))
    actions.cancel_action(people.qa, action(last, day(3, 21)), reason="Planned twice")
    cancelling.cancel_nonconformance(people.qa, cases.assessed("minor", at=noon(2, 15)), reason="A test")
    return last


def test_the_figures_of_nonconformances_and_actions_are_those_of_the_period(history, ask):
    found = ask(**QUARTER)
    assert [each["count"] for each in found["reported"]["months"]] == [2, 2, 1]
    assert (found["reported"]["total"]["value"], found["reported"]["before"]["value"]) == (5, 1)
    assert share(found["closed_on_time"]) == (2, 3)
    assert [each["value"] for each in found["closed_on_time"]["months"]] == [100, None, 50]
    assert found["closed"]["total"]["value"] == 40
    assert [each["value"] for each in found["closed"]["months"]] == [4, None, 40]
    assert share(found["recurrence"]) == (1, 5)
    assert share(found["actions_on_time"]) == (1, 2)
    # The one that closed in April was still open on the last day of March.
    assert (found["open"]["total"]["value"], found["open"]["before"]["value"]) == (3, 1)
    assert [each["count"] for each in found["by_age"]["bars"]] == [1, 1, 0, 1, 0]  # 0, 49 and 150 days.
    assert found["open_over_90_days"]["total"]["value"] == 1
    # 2024-11-01 and 90 days make 2025-01-30.
    old = [ask(last_day=last, metric="open_over_90_days") for last in ("2025-01-30", "2025-01-31")]
    assert [each["open_over_90_days"]["total"]["value"] for each in old] == [0, 1]
    assert found["overdue_actions"]["notes"] == [f"As of {timezone.localdate()}, whatever the period."]
    assert (found["overdue_actions"]["total"]["value"], found["overdue_actions"]["before"]) == (1, None)


def test_the_period_before_says_how_many_records_it_rests_on(history, people, pages_as):
    query = {"first_day": "2025-04-01", "last_day": "2025-06-30", "metric": "closed_on_time"}
    assert '66.7 %</a><p class="help">2 of 3</p>' in pages_as(people.qa).get("/admin/metrics/", query).text


def test_a_figure_is_narrowed_or_says_that_it_cannot_be(history, ask, people, pages_as):
    hall = ask(**QUARTER, area="HALL")
    assert (hall["reported"]["total"]["count"], hall["closed"]["total"]["value"]) == (2, 22)
    assert share(hall["actions_on_time"]) == (0, 0)
    assert ask(**QUARTER, area="R1")["reported"]["total"]["count"] == 1
    assert hall["right_first_time"]["total"] is None
    assert hall["right_first_time"]["notes"] == ["Not shown: it cannot be narrowed by area."]
    product = ask(**QUARTER, product="PARA-500")
    assert (product["reported"]["total"]["count"], share(product["actions_on_time"])) == (2, (0, 1))
    assert product["overdue_equipment"]["total"] is None
    page = pages_as(people.qa).get("/admin/metrics/", {"area": "HALL"}).text
    assert "cannot be narrowed by area" in page
    assert "/admin/products/batch/?decided_on" not in page


def test_an_actions_due_date_does_not_excuse_a_late_investigation_or_plan(
    superuser_sql, cases, people, pages_as
):
    """An investigation has 30 days. Each case is closed in 40 days from now, and its action is due in 60."""

    def all_so_far_was_yesterday():
        superuser_sql.execute("UPDATE records_auditentry SET at = now() - interval '1 day'")

    def reported(days_ago):
        return cases.investigating(at=timezone.now() - timedelta(days_ago))

    def conclude(case):
        flow.conclude_investigation(people.analyst, case)

    second_action, planned_late, concluded_late, on_its_last_day = map(reported, (31, 31, 31, 30))
    conclude(second_action), conclude(planned_late), cases.action(second_action), cases.action(concluded_late)
    all_so_far_was_yesterday()
    conclude(concluded_late), conclude(on_its_last_day)
    cases.action(second_action), cases.action(planned_late), cases.action(on_its_last_day)
    for case in Nonconformance.objects.all():
        for action in case.actions.all():
            cases.complete(action)
        cases.close(case, on=timezone.localdate() + timedelta(40))

    pages = pages_as(people.qa)
    for answer, expected in (
        ("true", (second_action, on_its_last_day)),
        ("false", (planned_late, concluded_late)),
    ):
        rows = pages.get(Nonconformance.list_url(on_time=answer)).context["rows"]
        assert {row[0].text for row in rows} == {case.number for case in expected}


def test_only_an_approved_extension_counts(cases, people, ask):
    later = timezone.localdate() + timedelta(100)
    asked = [
        request_extension(people.analyst, cases.assessed(), new_due_on=later, reason="Parts")
        for _ in range(3)
    ]
    approve_extension(people.qa, asked[0], proof=proof(people.qa))
    assert share(ask()["cases_extended"]) == (1, 3)


def test_the_figures_of_batches_and_the_laboratory(plant, lab, people, ask):
    product, today = plant.product(), timezone.localdate()
    good, slow, retested, bad, undecided = (
        plant.batch(product, f"B{days}", manufactured_on=today - timedelta(days)) for days in (3, 20, 8, 9, 1)
    )
    for batch in (retested, bad, undecided):
        lab.fill(batch, assay="90.0", impurity_total="0.20")
    lab.invalidate(failure := lab.failures(retested)[0])
    lab.send(retested, "assay", "99.5")
    lab.free(failure)
    lab.conclude(lab.phase_two(lab.failures(bad)[0]), "confirmed")
    bad.refresh_from_db()
    if bad.status != "rejected":
        lab.sign(release.reject_batch, bad, reason="It failed.")
    lab.fill(good), lab.fill(slow)
    for batch in (good, slow, retested):
        lab.review(batch)
        lab.release(batch)
    found = ask()
    assert (share(found["right_first_time"]), share(found["oos_rate"])) == ((2, 4), (2, 4))
    assert (found["oos_opened"]["total"]["value"], share(found["oos_invalidated"])) == (3, (1, 2))
    assert (found["time_to_release"]["total"]["value"], found["time_to_release"]["total"]["count"]) == (8, 3)


def test_every_figure_leads_to_just_the_records_that_it_counted(history, people, pages_as, ask):
    BusySite(people).add_round()
    pages, seen = pages_as(people.analyst), {}
    whole = {"first_day": "2025-01-01"}
    for query in (whole, whole | {"product": "TAB"}, QUARTER | {"area": "HALL"}):
        for figure in ask(**query).values():
            months = [each for each in figure["months"] or [] if each["count"]][:1]
            for tally in filter(None, [figure["total"], *months, *(figure["bars"] or [])]):
                for each in filter(None, [tally, tally["part"]]):
                    if each["count"] or (query is whole and tally is figure["total"]):
                        seen[each["records"]["page"]] = each["count"]
    assert sum(map(bool, seen.values())) > 50
    for url, count in seen.items():
        assert len(pages.get(url).context["rows"]) == count, url


def test_a_longer_period_takes_no_more_queries(history):
    def queries(first_day):
        with CaptureQueriesContext(connection) as asked:
            figures_of(Scope(Period(first_day, day(3, 31))))
        return len(asked)

    queries(day(3, 1))
    assert queries(day(3, 1)) == queries(day(1, 1, 2020))


def test_a_period_is_cut_at_the_sites_midnight(cases, settings, ask):
    settings.TIME_ZONE = "Asia/Tokyo"
    for edge in (datetime(2024, 12, 31, 15, tzinfo=UTC), datetime(2025, 1, 31, 15, tzinfo=UTC)):
        for at in (edge - timedelta(seconds=1), edge):
            cases.reported(at=at)
    found = ask(**QUARTER)["reported"]
    assert (found["before"]["count"], [month["count"] for month in found["months"]]) == (1, [2, 1, 0])
    # The period before shares January with this one.
    found = ask(first_day="2025-01-15", last_day="2025-02-14")["reported"]
    assert (found["before"]["count"], [month["count"] for month in found["months"]]) == (2, [1, 1])


def test_imported_history_is_counted_and_named_but_not_judged_as_on_time(people, ask):
    text = "id,date,description,closed_on,due_on\nD-1,2025-01-05,Torn label,2025-03-01,2025-02-01\n"
    file = ContentFile(text.encode(), "cases.csv")
    import_now(
        people.analyst, upload_file(people.analyst, kind="nonconformances", file=file, history_from="old")
    )
    found = ask(**QUARTER)
    assert (found["closed"]["total"]["value"], found["closed"]["notes"]) == (
        55,
        ["1 of 1 are imported history."],
    )
    later = ask(first_day="2025-04-01", last_day="2025-06-30")["reported"]
    assert later["notes"] == ["In the period before: 1 of 1 are imported history."]
    assert (found["closed_on_time"]["total"]["value"], share(found["closed_on_time"])) == (None, (0, 0))
    assert share(found["recurrence"]) == (0, 0), "history has no links, and would only thin the rate out"


def test_a_target_is_compared_with_what_is_shown_and_a_count_by_the_month(history, people, ask):
    for metric, value in {
        "closed_on_time": "66.7",
        "closed": "39.9",
        "reported": "1.7",
        "oos_rate": "1",
    }.items():
        set_target(people, metric, value)
    found = ask(**QUARTER)
    # Two of three is 66.7 %, and five in three months are 1.7 a month. With no batch there is no verdict.
    assert [found[key]["meets_target"] for key in ("closed_on_time", "closed", "reported", "oos_rate")] == [
        *(True, False, True, None)
    ]
    assert ask(first_day="2025-01-01", last_day="2025-01-31")["reported"]["meets_target"] is False
    hall = ask(**QUARTER, area="HALL")
    assert (hall["reported"]["target"], hall["closed_on_time"]["meets_target"]) == (None, False)


def test_qa_sets_a_target_on_the_pages_and_the_trail_keeps_each_change(people, pages_as, api_as):
    pages, add = pages_as(people.qa), Target.list_url("add")
    assert f"{add}?metric=oos_rate" in pages.get("/admin/metrics/").text
    assert "at most 100" in pages.post(add, {"metric": "oos_rate", "value": "101"}).text
    pages.post(add, {"metric": "oos_rate", "value": "2"})
    assert "has a target already" in pages.post(add, {"metric": "oos_rate", "value": "3"}).text
    target = Target.objects.get()
    step_named(Target, "edit").service(people.qa, target, value=Decimal("1.5"), reason="A better press")
    assert "At most 1.5 %" in pages.get("/admin/metrics/", {"metric": "oos_rate"}).text
    assert "A better press" in pages.get(target.get_absolute_url()).text


def test_the_csv_holds_each_figure_with_its_months(history, people, pages_as, api_as):
    page = pages_as(people.qa).get("/admin/metrics/", QUARTER | {"export": "csv"}).getvalue()
    assert api_as(people.qa).get("/api/v1/metrics/csv/", QUARTER).getvalue() == page
    rows = [
        row for row in csv.DictReader(io.StringIO(page.decode("utf-8-sig"))) if row["Key"] == "closed_on_time"
    ]
    assert [(row["Covers"], row["Value"], row["Numerator"], row["Records counted"]) for row in rows] == [
        ("2025-01-01 to 2025-03-31", "66.7", "2", "3"),
        ("2024-10-01 to 2024-12-31", "", "0", "0"),
        ("2025-01", "100.0", "1", "1"),
        ("2025-02", "", "0", "0"),
        ("2025-03", "50.0", "1", "2"),
    ]


def test_a_scope_that_makes_no_sense_is_refused(people, pages_as, api_as):
    pages, api = pages_as(people.qa), api_as(people.qa)
    for query in (
        {"last_day": "9999-12-31"},
        {"last_day": "0001-01-01"},
        {"first_day": "1990-01-01"},
        {"first_day": "2025-02-01", "last_day": "2025-01-01"},
        {"area": "NOWHERE"},
        {"product": "\0"},
        {"metric": "nothing"},
    ):
        assert api.get("/api/v1/metrics/", query).status_code == 400, query
        page = pages.get("/admin/metrics/", query)
        assert "errorlist" in page.text and "topics" not in page.context, query


def test_an_app_that_is_switched_off_is_named_and_not_counted(people, api_as):
    with acting(people.admin):
        SiteSettings.objects.update(switched_off=["complaints"])
        site_changed()
    found = api_as(people.qa).get("/api/v1/metrics/").json()
    assert "complaints" not in {each["key"] for each in found["figures"]}
    assert found["remarks"][-1].startswith("Switched off, and so not counted: Complaints")


def test_the_home_page_shows_kept_headlines_with_their_time(cases, people, pages_as):
    def shown():
        page = pages_as(people.qa).get("/admin/")
        assert "Counted at" in page.text
        return page.context["headlines"].values["reported"]

    cases.reported()
    assert shown()["text"] == "1"
    cases.reported()
    assert shown()["text"] == "1"
    tasks.refresh_figures()
    assert shown()["text"] == "2"
    set_target(people, "reported", "0")
    assert shown()["meets_target"] is False


def test_the_dashboard_keeps_its_payload_and_a_large_site_keeps_its_figures(
    cases, people, api_as, monkeypatch
):
    monkeypatch.setattr(kept, "KEPT_FROM", 2)
    api = api_as(people.qa)
    for expected in (1, 2, 2):
        cases.reported()
        found = api.get("/api/v1/dashboard/figures/").json()
        assert found["reported"]["count"] == expected
    count = {"name", "count", "records"}
    assert [set(found[key]) for key in ("reported", "closed")] == [count, count | {"median_days"}]
    for key in ("recurrence", "effective_actions", "right_first_time"):
        assert (set(found[key]), set(found[key]["whole"])) == ({"percent", "part", "whole"}, count)
    assert (len(found["by_month"]), set(found["closed_by_month"][0])) == (12, count | {"median_days"})
    assert (found["by_cause"], set(found["by_risk"][0])) == ([], count)
    assert Nonconformance.objects.count() == 3


def test_the_manual_defines_every_metric():
    manual = (Path(__file__).parents[3] / "docs/qa/metrics.md").read_text()
    ours = [each for each in Metric.all() if apps.get_app_config(each.app).name.startswith("apps.")]
    assert [each.key for each in ours if f"| {str(each.label).partition(' (')[0]} |" not in manual] == []
