"""Imports and withdrawals by a worker, beside live work on the same records, each on a connection of its own."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from django.core.files.base import ContentFile
from django.db import OperationalError, connection, transaction

from apps.capa.models import Nonconformance
from apps.inspections.imports.results import ResultLoader
from apps.inspections.models import InspectionCard, ReportableResult, Result
from apps.products.models import Batch, Hold
from apps.streams.models import Block, Observation, Stream
from apps.streams.services.deliveries import deliver
from frame.audit.verification import verify
from frame.imports import giving_way
from frame.imports.leaving import Leaving
from frame.imports.models import Import
from frame.imports.services.preparing import upload_file
from frame.imports.services.running import run_pending, start_import
from frame.records.models import Notice
from frame.records.refusals import Refused
from frame.workflow.steps import step_named
from harness.fixtures.people import proof
from harness.fixtures.threads import at_once

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def batches(plant):
    product = plant.product()
    return [plant.batch(product, number) for number in "ABC"]


@pytest.fixture
def by_worker(people):
    def by_worker(text, kind="results"):
        record = upload_file(people.analyst, kind=kind, file=ContentFile(text.encode(), "file.csv"))
        return Import.objects.get(pk=start_import(people.analyst, record).pk)

    return by_worker


@pytest.fixture
def beside(monkeypatch):
    """Once the job has called a method, start live work, and keep the job going for as long as that waits."""
    monkeypatch.setattr(giving_way, "SHORTEST_PAUSE", 0.05)
    pool, calls = ThreadPoolExecutor(1), []

    def patiently(live):
        with connection.cursor() as cursor:
            cursor.execute("SET lock_timeout = '10s'")
        live()

    def beside(owner, name, live, when=lambda *arguments: True, statement="SELECT pg_sleep(0.01)"):
        method = getattr(owner, name)

        def slowly(*arguments):
            answer = method(*arguments)
            if when(*arguments):
                calls.append(pool.submit(at_once, lambda: patiently(live)))
                while not calls[-1].done():
                    with connection.cursor() as cursor:
                        cursor.execute(statement)
            return answer

        monkeypatch.setattr(owner, name, slowly)
        return calls

    yield beside
    assert [call.exception() for call in calls] == [None] * len(calls)
    pool.shutdown()


def assays(**values):
    return "product,batch,assay\n" + "".join(
        f"PARA-500,{number},{value}\n" for number, value in values.items()
    )


def names(number):
    return lambda loader, batches: f"PARA-500:{number}" in batches


def test_an_import_gives_way_and_then_takes_the_busy_batch_last(batches, by_worker, beside, cases):
    cases.reported()  # Or they would first meet over the year's first number.
    reports = beside(ResultLoader, "load", lambda: cases.reported(batches=[batches[0]]), names("B"))
    record = by_worker(assays(A="99", B="9.9", C="98"))
    assert (record.status, record.attempts, len(reports)) == ("imported", 1, 2)
    assert list(Result.objects.order_by("pk").values_list("value", flat=True)) == ["9.9", "98", "99"]
    assert sorted(Hold.objects.values_list("batch__number", flat=True)) == ["A", "A", "B"]
    assert record.worded_counts["results added"] == 3 and verify() == []


def test_the_lots_of_a_busy_batch_come_last_with_it(plant, batches, by_worker, beside, cases):
    made = plant.batch(batches[0].product, "MADE", lots=[batches[0]])
    beside(ResultLoader, "load", lambda: cases.reported(batches=[made]), names("B"))
    assert by_worker(assays(A="9.9", B="99")).status == "imported"
    assert Hold.objects.filter(batch=made, lot=batches[0]).exists()


def test_a_release_comes_wholly_before_a_failure_and_is_then_flagged(batches, by_worker, beside, lab):
    lab.fill(batch := batches[0])
    lab.review(batch)

    def release():
        lab.release(batch)
        assert not Result.objects.filter(verdict="fail").exists()

    calls = beside(ResultLoader, "load", release, lambda *arguments: not calls, "SELECT pg_sleep(60)")
    assert by_worker(assays(A="9.9")).status == "imported"
    assert (Batch.objects.get(pk=batch.pk).status, batch.standing_holds.count()) == ("released", 1)
    assert Notice.objects.filter(record_id=batch.pk, record_table="products_batch").exists()


def test_in_a_deadlock_it_is_the_import_that_starts_again(batches, by_worker, beside):
    first, _second, third = batches

    @transaction.atomic
    def lock_both():
        third.lock()
        time.sleep(0.3)
        first.lock()

    locking = f"SELECT pg_sleep(0.1); SELECT FROM products_batch WHERE id = {third.pk} FOR NO KEY UPDATE"
    calls = beside(ResultLoader, "load", lock_both, lambda *arguments: not calls, locking)
    assert by_worker(assays(A="99")).status == "imported" and Result.objects.count() == 1


def test_an_import_that_never_gets_its_turn_is_refused_whole(batches, by_worker, beside, cases, monkeypatch):
    monkeypatch.setattr(giving_way, "KEEP_TRYING_FOR", 0)
    reports = beside(ResultLoader, "load", lambda: cases.reported(batches=[batches[0]]))
    record = by_worker(assays(A="99", B="9.9"))
    assert record.status == "refused" and "quieter time" in record.problems[0]["cause"]
    reports[0].result()
    assert not Result.objects.exists() and Nonconformance.objects.count() == 1


def test_a_withdrawal_gives_way_and_then_takes_the_busy_batch_last(
    batches, load, withdraw, beside, lab, people
):
    record = load("results", assays(A="9.9", B="8.8", C="99", NEW="99"), register_batches="true")
    step_named(Import, "ask-withdrawal").take(
        people.qa2, record, {"reason": "Wrong", "proof": proof(people.qa2)}
    )
    sent = beside(
        Leaving,
        "_remove",
        lambda: Result.objects.filter(value="0.2").exists() or lab.send(batches[0], "impurity_total", "0.2"),
        lambda leaving, tables: leaving.reached(Batch).filter(number="B").exists(),
    )
    left = withdraw(record).withdrawal["left"]
    assert len(sent) == 2 and (left["inspections_result"], left["capa_nonconformance"]) == (4, 2)
    assert (ReportableResult.objects.get().text, InspectionCard.objects.get().verdict) == (
        "0.20",
        "incomplete",
    )
    assert (Batch.objects.count(), Hold.objects.count(), verify()) == (3, 0, [])


def test_a_signature_that_overtakes_a_withdrawal_keeps_all_of_the_import(
    batches, load, withdraw, beside, lab
):
    record = load("results", "product,batch,assay,impurity_total\nPARA-500,A,99,0.2\nPARA-500,B,99,0.2\n")
    beside(Leaving, "_remove", lambda: lab.review(batches[0]))
    with pytest.raises(Refused, match="was signed since"):
        withdraw(record)
    assert (record.status, Result.objects.count(), verify()) == ("imported", 4, [])


def test_a_withdrawal_whose_worker_dies_loses_nothing_and_is_finished_later(
    batches, load, withdraw, monkeypatch, pages_as, people
):
    record, remove = load("results", assays(A="99", B="98")), Leaving._remove

    def die(leaving, tables):
        remove(leaving, tables)
        raise OperationalError

    with monkeypatch.context() as dying:
        dying.setattr(Leaving, "_remove", die)
        with pytest.raises(OperationalError):
            withdraw(record)
    assert (Import.objects.get().status, Result.objects.count()) == ("undoing", 2)
    assert "Being withdrawn" in pages_as(people.qa).get(record.get_absolute_url()).content.decode()
    run_pending(record.pk)
    assert (Import.objects.get().status, Result.objects.count(), verify()) == ("withdrawn", 0, [])


def test_senders_carry_on_while_observations_are_withdrawn(press, batches, load, withdraw, beside, people):
    start = datetime(2026, 3, 1, tzinfo=UTC)
    times = [start + timedelta(seconds=n) for n in range(500)]
    rows = "".join(f"{at.isoformat()},999,{batches[n // 150].code}\n" for n, at in enumerate(times[10:310]))

    def send(some):
        values = [[1]] * len(some)
        deliver(
            people.analyst,
            Stream.objects.get(),
            variables=["force"],
            times=some,
            values=values,
            batch=batches[0],
        )

    send(times[:10])
    record = load("observations", f"time,force,batch\n{rows}", stream="PRESS-1")
    sent = beside(Leaving, "_remove", lambda: send(times[310:]))
    withdraw(record)
    stream, position = Stream.objects.get(), press.variable("force").position
    assert len(sent) == 1 and Observation.objects.count() == stream.kept == 200
    assert (stream.first_at, stream.last_at) == (times[0], times[-1])
    assert list(stream.spans.values_list("batch", "count", "first_number", "last_number")) == [
        (batches[0].pk, 200, 1, 500)
    ]
    assert {block.highest[position] for block in Block.objects.filter(record_table="streams_stream")} == {1}
    assert verify() == []
