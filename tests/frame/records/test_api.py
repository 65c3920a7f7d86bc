import csv
import io
import re

import openpyxl
import pytest
from django.urls import resolve
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.generators import SchemaGenerator

from apps.products.models import Product
from apps.products.services import catalogue
from frame.api.throttling import RateLimit
from frame.audit.chain import seal
from frame.records.models import AnsweredCall
from harness.fixtures.threads import at_once
from qms.runtime.folder import RECORDS_DATABASE

PRODUCTS = "/api/v1/products/"


def add_products(people, names):
    return [catalogue.create_product(people.qa, code=f"P{n}", name=name) for n, name in enumerate(names)]


def follow(api, url):
    codes = []
    while url:
        page = api.get(url).json()
        codes += [product["code"] for product in page["results"]]
        url = page["next"]
    return codes, page.get("position")


@pytest.mark.parametrize(
    ("ordering", "expected"), [("", "43210"), ("name", "13024"), ("-name", "42031"), ("code", "01234")]
)
def test_paging_gives_each_record_once_even_among_ties(people, api_as, ordering, expected):
    add_products(people, "babab")
    codes, _ = follow(api_as(people.lims), f"{PRODUCTS}?limit=2&ordering={ordering}")
    assert codes == [f"P{digit}" for digit in expected]


@pytest.mark.parametrize(
    "query", ["ordering=colour", "cursor=x", "limit=1001", "changed_since=99999", "kind=x"]
)
def test_a_list_option_that_makes_no_sense_is_named(people, api_as, query):
    refused = api_as(people.lims).get(f"{PRODUCTS}?{query}")
    assert (refused.status_code, refused.json()["errors"][0]["attr"]) == (400, query.split("=")[0])


def test_changed_since_misses_no_write_that_commits_late(transactional_db, postgres, people, api_as):
    api = api_as(people.lims)
    with postgres.connect(RECORDS_DATABASE) as slow, slow.transaction():
        slow.execute(
            "INSERT INTO products_product (code, name, kind, description) VALUES ('SLOW', 's', 'product', '')"
        )
        products = add_products(people, "abc")
        seal()
        codes, position = follow(api, f"{PRODUCTS}?changed_since=0&limit=2")
        assert codes == ["P0", "P1", "P2"]
    catalogue.add_characteristic(people.qa, products[1], code="assay", name="Assay")
    seal()
    codes, position = follow(api, f"{PRODUCTS}?changed_since={position}")
    assert codes == ["SLOW", "P1"]
    assert follow(api, f"{PRODUCTS}?changed_since={position}") == ([], position)


@pytest.mark.parametrize("start", ["ordering=id", "changed_since=0"])
def test_a_page_of_long_texts_ends_early_and_the_next_has_the_rest(people, api_as, monkeypatch, start):
    monkeypatch.setattr("frame.records.weights.BYTES_AT_ONCE", 25_000)
    for number in range(5):
        catalogue.create_product(people.qa, code=f"P{number}", name="Syrup", description="x" * 10_000)
    seal()
    api, pages = api_as(people.lims), [{"next": f"{PRODUCTS}?limit=1000&{start}"}]
    while pages[-1]["next"]:
        pages.append(api.get(pages[-1]["next"]).json())
    assert [[row["code"] for row in page["results"]] for page in pages[1:]] == [
        ["P0", "P1"],
        ["P2", "P3"],
        ["P4"],
    ]


def test_twenty_posts_with_one_key_make_one_record(transactional_db, people, api_as):
    api = api_as(people.qa)

    def post(name="Syrup"):
        return api.post(PRODUCTS, {"code": "P1", "name": name}, headers={"Idempotency-Key": "k1"})

    answers = at_once(*[post] * 20)
    assert {(answer.status_code, answer.json()["code"]) for answer in answers} == {(201, "P1")}
    assert sum("Idempotent-Replayed" in answer for answer in answers) == 19
    assert post("Another").status_code == 409
    assert Product.objects.count() == 1


def test_a_refused_post_does_not_use_up_its_key_and_a_secret_is_not_kept(people, api_as):
    api, key = api_as(people.qa), {"Idempotency-Key": "k1"}
    assert api.post("/api/v1/tokens/", {}, headers=key).status_code == 400
    made = api.post("/api/v1/tokens/", {"account": "qa", "name": "n", "scopes": ["read"]}, headers=key)
    assert made.json()["secret"].startswith("qms_")
    assert made.json()["secret"] not in AnsweredCall.objects.get().answer


@pytest.mark.parametrize(
    "body",
    [
        "{",
        "[" * 10_000,
        '{"name": NaN}',
        '{"code": "a", "name": "\\ud800"}',
        '{"code": "a", "name": "\\u0000"}',
        "[]",
    ],
)
def test_a_damaged_body_gets_a_400(people, api_as, body):
    refused = api_as(people.qa).post(PRODUCTS, body, content_type="application/json")
    assert (refused.status_code, set(refused.json())) == (400, {"type", "errors"})


def test_a_body_past_the_limit_is_refused_by_its_length(people, api_as, client):
    refused = api_as(people.qa).post(PRODUCTS, {}, CONTENT_LENGTH=str(129 << 20))
    assert (refused.status_code, set(refused.json())) == (413, {"type", "errors"})
    assert client.post("/admin/login/", {}, CONTENT_LENGTH=str(3 << 20)).status_code == 413


@pytest.mark.parametrize(
    ("address", "body"),
    [
        (PRODUCTS, {"name": "x" * (3 << 20)}),
        ("/api/v1/nonconformances/", {"x": [{}] * 30_000}),
        ("/api/v1/results/", {"results": [{}] * 200_000}),
    ],
)
def test_a_body_past_its_endpoints_limit_is_not_parsed(people, api_as, monkeypatch, address, body):
    monkeypatch.delattr("frame.api.parsing.from_json")
    assert api_as(people.analyst if "results" in body else people.qa).post(address, body).status_code == 413


def test_a_refusal_names_the_first_faults_and_no_more(people, api_as, monkeypatch):
    monkeypatch.setattr("apps.inspections.submissions.MOST_NAMED", 6)
    errors = api_as(people.analyst).post("/api/v1/results/", {"results": [{"a": 1}] * 50}).json()["errors"]
    assert len(errors) == 6 and errors[0]["attr"].startswith("results.0")


def test_text_sent_as_a_form_has_the_limit_of_a_form(people, api_as):
    assert api_as(people.qa).post(PRODUCTS, {"name": "x" * (3 << 20)}, format="multipart").status_code == 413


def test_calls_past_the_rate_get_a_429_that_says_when_to_retry(people, api_as, monkeypatch):
    monkeypatch.setattr(RateLimit, "THROTTLE_RATES", {"user": "2/minute"})
    RateLimit.cache.clear()
    api = api_as(people.qa)
    answers = [api.get(PRODUCTS) for _ in range(3)]
    assert [answer.status_code for answer in answers] == [200, 200, 429]
    assert int(answers[2]["Retry-After"]) > 0


def test_exported_text_stays_text(people, pages_as):
    names = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "-0.5", "Парацетамол"]
    add_products(people, names)
    pages = pages_as(people.auditor)
    text = pages.get("/admin/products/product/?export=csv").getvalue().decode("utf-8-sig")
    exported = [row["Name"] for row in csv.DictReader(io.StringIO(text))]
    assert exported == ["'=1+1", "'+cmd", "'-2+3", "'@SUM(A1)", "-0.5", "Парацетамол"]
    workbook = io.BytesIO(pages.get("/admin/products/product/?export=xlsx").getvalue())
    cells = openpyxl.load_workbook(workbook).active["B"]
    assert [(cell.value, cell.data_type) for cell in cells] == [(name, "s") for name in ("Name", *names)]


@pytest.mark.parametrize(
    ("call", "name", "detail"),
    [
        ("GET results/?bacth=B1", "bacth", "“bacth”. This call takes: batch, "),
        ("GET products/?search=a&search=b", "search", "only once"),
        ("GET streams/PRESS-1/observations/?from=2026", "from", "batch, limit, since, until"),
        ("GET import-kinds/?limit=1", "limit", "takes: none"),
        ("POST products/?dry_run=true", "dry_run", "takes: none"),
    ],
)
def test_a_parameter_that_would_be_ignored_is_refused(people, api_as, call, name, detail):
    method, address = call.split()
    answer = api_as(people.qa).generic(method, f"/api/v1/{address}")
    [error] = answer.json()["errors"]
    assert (answer.status_code, error["attr"], detail in error["detail"]) == (400, name, True)


def test_the_schema_is_made_without_a_warning(db, capsys):
    """Two serializers of one name give only a warning, and a schema that is wrong for one of them."""
    GENERATOR_STATS.reset()
    SchemaGenerator().get_schema(public=True)
    assert not GENERATOR_STATS, capsys.readouterr().err


def test_every_parameter_in_the_schema_is_taken(db):
    refused, checked = {}, 0
    for path, operations in SchemaGenerator().get_schema(public=True)["paths"].items():
        for method, operation in operations.items():
            names = {each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"}
            if names:
                handler = resolve(re.sub(r"\{\w+\}", "1", path)).func
                view = handler.cls(**handler.initkwargs, action=handler.actions[method])
                refused |= dict.fromkeys((path, name) for name in names - {*view.known_parameters()})
                checked += 1
    assert checked > 20 and not refused


@pytest.mark.parametrize("time", ["2026-01-12T17:36:12+21:25", "0050-01-12T17:36:12Z"])
def test_a_time_that_no_clock_shows_is_refused(people, api_as, time):
    report = {"title": "Leak", "description": "A leak.", "occurred_at": time}
    refused = api_as(people.qa).post("/api/v1/nonconformances/", report)
    assert (refused.status_code, refused.json()["errors"][0]["attr"]) == (400, "occurred_at")
