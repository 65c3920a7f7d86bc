"""A document that is too long to wait for: a worker makes it, and its page says how that goes."""

import io
import signal
import zipfile
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from apps.products.models import Batch
from frame.documents import preparing, tasks
from frame.documents.models import Piece, Preparation
from frame.printing import pdf
from frame.records import progress
from frame.records.acting import acting
from frame.records.apart import apart
from frame.records.tables import insert_all, select
from harness.fixtures.documents import content_of, text_of
from harness.fixtures.threads import at_once


@pytest.fixture
def batch(plant, monkeypatch):
    monkeypatch.setattr(preparing, "MOST_WORK_AT_ONCE", 0)
    return plant.batch(plant.product())


@pytest.fixture
def ask(batch, people, pages_as):
    """Return the address of the progress page. In a test's transaction, no worker hears of it."""
    return lambda: pages_as(people.qa).get(reverse("admin:batch_package", args=[batch.pk]))["Location"]


@pytest.fixture
def said(people, pages_as):
    return lambda address: pages_as(people.qa).get(address).text


def test_only_whoever_asked_gets_the_file_and_only_for_an_hour(ask, said, people, pages_as):
    address = ask()
    assert ask() == address and "Waiting for a worker" in said(address)
    tasks.prepare_document(Preparation.objects.get().pk)
    assert "It is ready" in said(address)
    package = zipfile.ZipFile(io.BytesIO(content_of(pages_as(people.qa).get(f"{address}file/"))))
    assert "Uncontrolled copy" in text_of(package.read("batch.pdf"))
    assert [pages_as(people.qa2).get(address + end).status_code for end in ("", "file/")] == [404, 404]
    assert ask() != address
    Preparation.objects.update(asked_at=timezone.now() - timedelta(minutes=61))
    tasks.sweep_documents()
    assert not Preparation.objects.exists() and not Piece.objects.exists()


def test_a_long_printout_goes_the_same_way_and_the_api_still_answers_with_the_file(
    batch, people, pages_as, api_as
):
    address = pages_as(people.qa).get(reverse("admin:printout", args=["products.batch", batch.pk]))[
        "Location"
    ]
    tasks.prepare_document(Preparation.objects.get().pk)
    assert batch.number in text_of(pages_as(people.qa).get(f"{address}file/"))
    assert content_of(api_as(people.qa).get(f"/api/v1/batches/{batch.code}/package/")).startswith(b"PK")


@pytest.mark.django_db(transaction=True)
def test_another_connection_sees_the_progress_rise_and_no_second_worker_takes_over(
    batch, cases, ask, said, monkeypatch
):
    for _ in range(3):
        cases.reported(batches=[batch])
    seen, report = [], progress.report

    def look():
        preparation = Preparation.objects.get()
        Preparation.objects.update(due_at=timezone.now())
        tasks.prepare_document(preparation.pk)
        return preparing.percent_done(preparation)

    monkeypatch.setattr(progress, "report", lambda *told: (report(*told), seen.extend(at_once(look))))
    assert "It is ready" in said(ask()) and Preparation.objects.get().attempts == 1
    assert seen == sorted(seen) and len(set(seen)) > 8 and seen[-1] >= 90


@pytest.mark.django_db(transaction=True)
def test_a_worker_does_not_plan_without_statistics_of_a_load_that_has_just_come(batch, people, ask):
    with acting(people.qa):
        insert_all(Batch(product=batch.product, number=str(n), code=str(n)) for n in range(6000))
    select("SELECT pg_stat_force_next_flush()")
    ask()
    assert select("SELECT reltuples FROM pg_class WHERE relname = 'products_batch'") == [(6001,)]


def test_a_failure_is_shown_with_its_cause(ask, said, monkeypatch):
    monkeypatch.setattr(pdf, "apart", lambda *call: apart(signal.raise_signal, signal.SIGKILL))
    address = ask()
    tasks.prepare_document(Preparation.objects.get().pk)
    assert "could not be made.</strong> Typesetting ran out of memory or time" in said(address)


def test_a_killed_workers_document_is_tried_once_more_and_then_given_up(ask, said, monkeypatch):
    def die(*arguments):
        raise SystemExit

    address = ask()
    monkeypatch.setattr(preparing, "uncontrolled_copy", die)
    for _ in range(2):
        with pytest.raises(SystemExit):
            tasks.prepare_document(Preparation.objects.get().pk)
        Preparation.objects.update(due_at=timezone.now() - timedelta(seconds=1))
    tasks.prepare_document(Preparation.objects.get().pk)
    assert "The worker stopped 2 times" in said(address)


def test_with_no_worker_at_all_the_page_gives_up(ask, said):
    address = ask()
    Preparation.objects.update(asked_at=timezone.now() - timedelta(minutes=31))
    assert "No worker finished it in time" in said(address) and ask() != address
