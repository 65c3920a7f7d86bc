"""What a caller is told when the database fails under a request."""

import pytest
from django.db import connection

from apps.products.models import Product
from apps.products.services.catalogue import create_product
from harness.fixtures.threads import at_once
from qms.runtime.processes import wait_until


def test_a_deadlock_answers_try_again_and_the_same_call_then_succeeds(superuser_sql, people, api_as):
    api, product = api_as(people.analyst), create_product(people.analyst, code="P1", name="Tablets")
    api.raise_request_exception = False

    def rename():
        body = {"name": "Capsules", "reason": "Typo"}
        return api.post("/api/v1/products/P1/edit/", body, headers={"Idempotency-Key": "1"})

    def close_the_circle():
        # The call holds its key's table and waits for the product. It waited first, so Postgres ends it.
        assert wait_until(
            lambda: superuser_sql.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount, 60
        )
        superuser_sql.execute("LOCK records_answeredcall")

    with superuser_sql.transaction():
        superuser_sql.execute("SET LOCAL deadlock_timeout = '1 min'")
        superuser_sql.execute("SELECT FROM products_product FOR UPDATE")
        answer, _ = at_once(rename, close_the_circle)
    assert (answer.status_code, answer["Retry-After"], answer.json()["type"]) == (503, "2", "server_error")
    assert "Try again" in answer.json()["errors"][0]["detail"]
    assert Product.objects.get(pk=product.pk).name == "Tablets"
    assert rename().json()["name"] == "Capsules"


@pytest.mark.parametrize("path", ["/admin/", "/api/v1/products/", "/healthz"])
def test_without_the_database_every_address_answers_503(
    transactional_db, people, pages_as, monkeypatch, path
):
    pages = pages_as(people.qa)
    pages.raise_request_exception = False
    connection.close()
    with monkeypatch.context() as patch:
        patch.setitem(connection.settings_dict, "NAME", "gone")
        answer = pages.get(path)
    assert answer.status_code == 503
    assert ('"down"' if path == "/healthz" else "Try again") in answer.text
    assert pages.get(path).status_code == 200
