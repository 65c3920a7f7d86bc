"""Sending and reading results over HTTP."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection

from apps.capa.models import Nonconformance
from apps.inspections.models import InspectionCard, LabInvestigation, Result
from apps.inspections.names import SEND_RESULTS
from apps.products.models import Batch
from frame.records.models import AuditEntry, Event, Notice, Scope
from frame.records.refusals import Refused

URL = "/api/v1/results/"


def row(external_id="R1", value="99.5", **fields):
    usual = {
        "product": "PARA-500",
        "batch": "B001",
        "characteristic": "assay",
        "measured_at": "2026-03-01T10:00:00Z",
    }
    return usual | {"external_id": external_id, "value": value} | fields


@pytest.fixture
def lims(people, api_as):
    return api_as(people.lims, [SEND_RESULTS, Scope.READ])


@pytest.fixture
def post(lims, batch):
    return lambda *rows, **more: lims.post(URL, {"results": list(rows), **more})


def answers(response):
    assert response.status_code == 201, response.content
    return response.json()["results"]


def faults(response, status=400):
    assert response.status_code == status, response.content
    return {error["attr"]: error["detail"] for error in response.json()["errors"]}


def test_a_failure_opens_one_nonconformance_for_its_card_and_holds_the_batch(post, batch):
    first, second = answers(post(row(value="105.05"), row("R2", "0.61", characteristic="impurity_total")))
    case = Nonconformance.objects.get()
    assert first == {"id": first["id"], "reported": "105.1", "verdict": "fail", "nonconformance": case.number}
    assert second["nonconformance"] == answers(post(row("R3", "90")))[0]["nonconformance"] == case.number
    assert "Assay: 105.1, against 95.0–105.0 %" in case.description
    assert batch.standing_holds.get().record == case
    events = Event.objects.filter(kind="result.failed").order_by("pk")
    assert [(event.data["reported"], event.data["batch"]) for event in events] == [
        (text, "B001") for text in ("105.1", "0.61", "90.0")
    ]


def test_results_are_listed_newest_first_with_the_text_as_entered_and_the_version(post, lims, plant, batch):
    plant.batch(batch.product, "B002")
    answers(
        post(
            row(value="9.95E+01"),
            row("R2", "<0.05", characteristic="IMPURITY_TOTAL"),
            row("R3", batch="B002"),
        )
    )
    listed = lims.get(URL, {"product": "PARA-500", "batch": "B001"}).json()
    assert [(r["value"], r["reported"], r["specification"], r["sender"]) for r in listed["results"]] == [
        ("<0.05", "<0.05", 1, "lims"),
        ("9.95E+01", "99.5", 1, "lims"),
    ]
    assert listed["next"] is None
    assert set(
        AuditEntry.objects.filter(table_name="inspections_result").values_list("actor", flat=True)
    ) == {"lims"}
    (card,) = lims.get("/api/v1/cards/", {"batch": "B001"}).json()["results"]
    assert (card["verdict"], {test["text"] for test in card["tests"]}) == ("pass", {"99.5", "<0.05"})


def test_a_blank_is_no_result_and_leaves_the_card_incomplete(post, batch):
    _assay, blank = answers(post(row(), row("R2", " ", characteristic="impurity_total")))
    assert blank == {"id": None, "reported": "", "verdict": "undetermined", "nonconformance": None}
    assert (Result.objects.count(), batch.cards.get().verdict) == (1, "incomplete")


def test_the_same_again_returns_the_first_answer(post):
    first = answers(post(row(value="94"), row(value="94")))
    assert first[0] == first[1] == answers(post(row(value="94")))[0]
    assert Result.objects.count() == Nonconformance.objects.count() == 1


@pytest.mark.parametrize(
    "change",
    [
        {"value": "99.6"},
        {"value": ""},
        {"batch": "B002"},
        {"characteristic": "impurity_total"},
        {"sample": "S2"},
    ],
)
def test_an_id_sent_with_other_content_is_a_conflict(post, plant, batch, change):
    plant.batch(batch.product, "B002")
    answers(post(row(sample="S1")))
    assert "R1" in faults(post(row("R2"), row(**change)), 409).popitem()[1]
    assert Result.objects.count() == 1


def test_the_same_value_at_another_time_is_a_conflict_that_names_the_time(post):
    first = answers(post(row()))
    assert answers(post(row(measured_at="2026-03-01T11:00:00+01:00"))) == first
    later = post(row(measured_at="2026-03-01T10:05:00Z"))
    assert "2026-03-01T10:00:00" in faults(later, 409)["results.0.measured_at"]


def test_ids_belong_to_their_sender(post, people, api_as):
    answers(post(row()))
    answers(
        api_as(people.analyst).post(URL, {"results": [row(value="0.1", characteristic="impurity_total")]})
    )
    assert Result.objects.count() == 2


@pytest.mark.parametrize(
    ("own_id", "named"),
    [("R1", lambda first: "R1"), ("R1", lambda first: str(first["id"])), ("R1b", lambda first: first["id"])],
)
def test_a_correction_with_a_reason_supersedes_and_is_safe_to_repeat(post, lab, batch, own_id, named):
    (first,) = answers(post(row()))
    correction = row(own_id, "98.5", corrects=named(first))
    assert "results.0.reason" in faults(post(correction))
    (second,) = answers(post(correction | {"reason": "Mistyped"}))
    assert answers(post(correction | {"reason": "Mistyped"}, row())) == [second, first]
    assert Result.objects.get(pk=second["id"]).corrects_id == first["id"]
    assert lab.reportable(batch, "assay").text == "98.5"
    assert (
        "corrected already" in faults(post(row("R9", corrects=first["id"], reason="Again")), 409).popitem()[1]
    )


def test_going_back_to_an_earlier_correction_is_never_taken_for_its_repeat(post, lab, batch):
    answers(post(row()))
    to_97, to_98 = (row(value=value, corrects="R1", reason="Mistyped") for value in ("97", "98"))
    latest = answers(post(to_97, to_98))[1]
    assert "by its id" in faults(post(to_97), 409)["results.0.corrects"]
    answers(post(to_97 | {"corrects": latest["id"]}))
    assert lab.reportable(batch, "assay").text == "97.0"


def test_a_failure_corrected_in_the_same_request_is_still_investigated(post, batch):
    failed, _corrected = answers(post(row(value="9.95"), row("R2", corrects="R1", reason="Mistyped")))
    assert failed["nonconformance"] == LabInvestigation.objects.get().nonconformance.number
    assert batch.cards.get().verdict == "fail"


def test_a_request_is_all_or_nothing_and_names_every_bad_row_and_field(post):
    bad = {
        "value": ["NaN", "1.412.698", "99.5 mg", 99.5, "9" * 201, "9\0"],
        "unit": ["mg"],
        "product": ["NONE", ""],
        "batch": ["B999"],
        "characteristic": ["colour"],
        "stage": ["incoming", "final"],
        "measured_at": ["yesterday", 1700000000, "0001-01-01T00:00:00Z", "9999-12-31T23:59:59", None],
        "replicate": [0, "first"],
        "external_id": [""],
        "corrects": ["R404", [1]],
        "retest_of": [404],
        "colour": ["red"],
    }
    cases = [(field, value) for field in bad for value in bad[field]]
    rows = [row(f"R{index}") | {field: value} for index, (field, value) in enumerate(cases)]
    found = faults(post(*rows, row("good", "90"), "text"))
    assert set(found) == {f"results.{n}.{field}" for n, (field, _) in enumerate(cases)} | {
        f"results.{len(rows) + 1}"
    }
    assert not (Result.objects.exists() or Nonconformance.objects.exists() or InspectionCard.objects.exists())


@pytest.mark.parametrize("body", [[], {}, {"results": []}, {"results": {}}, {"results": [{}] * 10_001}])
def test_a_body_that_is_not_a_short_enough_list_of_results_is_refused(lims, body):
    assert len(faults(lims.post(URL, body))) == 1


def test_a_local_time_in_the_repeated_hour_is_refused(post, settings):
    settings.TIME_ZONE = "Europe/Berlin"
    assert "offset" in faults(post(row(measured_at="2026-10-25T02:30:00")))["results.0.measured_at"]
    answers(post(row(measured_at="2026-10-25T04:30:00")))
    assert Result.objects.get().measured_at.isoformat() == "2026-10-25T03:30:00+00:00"


def test_a_dry_run_judges_and_stores_nothing(post, lims):
    expected = {"results": [{"id": None, "reported": "94.0", "verdict": "fail", "nonconformance": None}]}
    by_address = lims.post(f"{URL}?dry_run=true", {"results": [row(value="94")]})
    for response in (post(row(value="94"), dry_run=True), by_address):
        assert (response.status_code, response.json()) == (200, expected)
    assert "dry_run" in faults(post(row(), dry_run="perhaps"))
    assert not (InspectionCard.objects.exists() or Nonconformance.objects.exists())


def test_a_test_is_known_by_its_aliases_and_needs_a_stage_only_if_it_has_several(lims, batch_with):
    batch = batch_with(
        {"code": "assay", "aliases": ["Gehalt (HPLC)"], "lower": "95.0"},
        {"code": "water", "upper": "3.0", "stage": "in_process"},
        {"code": "water", "upper": "2.0"},
    )
    water = row("W", "2.5", characteristic="water")
    assert "in_process, release" in faults(lims.post(URL, {"results": [water]}))["results.0.stage"]
    rows = [row(characteristic="gehalt (hplc)"), water | {"stage": "in_process"}]
    assert [answer["verdict"] for answer in answers(lims.post(URL, {"results": rows}))] == ["pass", "pass"]
    assert batch.cards.count() == 2


def test_a_token_without_the_scope_cannot_send(people, api_as, batch):
    assert api_as(people.lims, [Scope.READ]).post(URL, {"results": [row()]}).status_code == 403


def test_the_number_of_queries_does_not_grow_with_the_request(post, plant, batch, django_assert_num_queries):
    def rows(numbers):
        return [row(f"R{n}", "90", batch=plant.batch(batch.product, f"N{n}").number) for n in numbers]

    warm_up, few, many = rows([0]), rows([1]), rows(range(2, 12))
    post(*warm_up)
    with django_assert_num_queries(60, exact=False) as queries:
        post(*few)
    with django_assert_num_queries(len(queries)):
        assert len({answer["nonconformance"] for answer in answers(post(*many))}) == 10


def at_once(jobs):
    start = Barrier(len(jobs))

    def run(job):
        try:
            connection.ensure_connection()
            start.wait()
            return job()
        except Refused as refusal:
            return refusal
        finally:
            connection.close()

    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(run, jobs))


@pytest.mark.django_db(transaction=True)
def test_requests_at_once_make_one_record_and_one_nonconformance(people, api_as, plant, batch):
    def sender(**fields):
        client = api_as(people.lims)
        return lambda: client.post(URL, {"results": [row(**fields)]})

    replies = [answers(reply) for reply in at_once([sender(value="94") for _ in range(20)])]
    assert replies == [replies[0]] * 20
    assert Result.objects.count() == Nonconformance.objects.count() == batch.holds.count() == 1

    others = [plant.batch(batch.product, f"N{n}").number for n in range(6)]
    replies = at_once([sender(external_id="shared", batch=number) for number in others])
    assert sorted(reply.status_code for reply in replies) == [201] + [409] * 5

    replies = at_once([sender(external_id=f"own{n}", batch="N0", value="90") for n in range(6)])
    assert len({answers(reply)[0]["nonconformance"] for reply in replies}) == 1


@pytest.mark.django_db(transaction=True)
def test_a_release_that_races_a_failing_result_is_refused_or_flagged(plant, lab):
    product = plant.product()
    for number in range(6):
        batch = plant.batch(product, f"B{number}")
        lab.fill(batch)
        lab.review(batch)
        own_copy = Batch.objects.get(pk=batch.pk)
        released, _ = at_once([lambda b=own_copy: lab.release(b), lambda b=batch: lab.send(b, "assay", "90")])
        batch.refresh_from_db()
        assert (batch.status == "released") != isinstance(released, Refused)
        assert batch.standing_holds.count() == 1
        flags = Notice.objects.filter(text__startswith=f"Released batch {batch} is flagged")
        assert flags.exists() == (batch.status == "released")


def test_a_post_without_its_last_slash_is_refused_and_not_turned_into_a_get(lims, batch):
    answer = lims.post(URL.rstrip("/"), {"results": [row()]})
    assert answer.status_code == 404
    assert URL in answer.json()["errors"][0]["detail"]


def test_an_unknown_code_is_quoted_in_its_refusal(people, api_as):
    answer = api_as(people.lims).post("/api/v1/batches/", {"product": "PARA-50", "number": "1"})
    assert "“PARA-50” is unknown" in faults(answer)["product"]


@pytest.mark.parametrize("name", ["b/2", "PARA-500:B~2"])
def test_results_are_found_by_a_batch_s_number_or_code(post, lims, plant, batch, name):
    plant.batch(batch.product, "B/2")
    answers(post(row(), row("R2", batch="B/2")))
    assert [found["external_id"] for found in lims.get(URL, {"batch": name}).json()["results"]] == ["R2"]
