"""What grading costs in the database, on generated cards: reading a fit's data, a set-up's page, and grading."""

import time
from collections.abc import Callable

import psutil

from benchmarks.tables import print_heading, print_row
from harness.running_system import RunningSystem

SIZES = (1_000, 100_000)
OWN_TESTS, LOT_TESTS, BATCHES_PER_LOT, GRADED = 8, 2, 10, 1_000
# Straight into the tables that grading reads: taking the results themselves has its own benchmark.
BATCHES = """
    INSERT INTO products_batch (product_id, number, code, manufactured_on, quantity, status, source_system)
    SELECT %(product)s, n, %(product)s || ':' || n, date '2000-01-01' + n / 20, '', 'released', 'old'
    FROM generate_series(1, %(count)s::int) AS n;
    INSERT INTO inspections_inspectioncard
        (batch_id, stage, status, verdict, is_complete, needs_assessment, needs_confirmation, author_marks)
    SELECT id, stage, 'history', 'pass', true, false, false, '{}'
    FROM products_batch, unnest(%(stages)s::text[]) AS stage
    WHERE product_id = %(product)s;
    INSERT INTO inspections_reportableresult
        (card_id, characteristic_id, text, note, verdict, number, measured_at, is_beyond_alert, is_flagged)
    SELECT card, test, number, '', 'pass', number, now(), false, false FROM (
        -- A batch's values have a part in common, as no model is approved that cannot beat guessing.
        SELECT card.id AS card, test.id AS test,
            round((80 + mod(batch.id * 7, 16) + 5 * random())::numeric, 2) AS number
        FROM products_batch AS batch JOIN inspections_inspectioncard AS card ON batch_id = batch.id
            JOIN products_characteristic AS test USING (product_id)
            JOIN products_limit AS tested ON (characteristic_id, tested.stage) = (test.id, card.stage)
        WHERE product_id = %(product)s AND random() > 0.02 ORDER BY card.id
    ) AS drawn
"""
LOTS = """
    INSERT INTO products_consumption (batch_id, lot_id)
    SELECT batch.id, lot.id FROM products_batch AS batch
        JOIN products_batch AS lot ON lot.code = %s || ':' || ((batch.number::int - 1) / %s + 1)
    WHERE batch.product_id = %s
"""


def measure() -> None:
    """Runs inside the system, with Django set up."""
    from django.db import connection

    from apps.grading.admin.setups import cards_to_learn_from
    from apps.grading.models import GradingJob
    from apps.grading.services.grading import run_job
    from apps.grading.services.setups import create_setup
    from apps.grading.training import training
    from frame.model_versions.models import FitRun
    from frame.model_versions.services.fitting import fit_now
    from frame.model_versions.services.versions import approve_version
    from frame.records.acting import acting
    from harness.fixtures.people import People, proof
    from harness.fixtures.plant import Plant

    people, cursor = People(), connection.cursor()
    cursor.execute("SET max_parallel_workers_per_gather = 0")  # One process then has all the database's time.
    backend = psutil.Process(connection.connection.info.backend_pid)

    def seconds(job: Callable[..., object], *arguments: object) -> float:
        start = time.process_time() + sum(backend.cpu_times()[:2])
        job(*arguments)
        return time.process_time() + sum(backend.cpu_times()[:2]) - start

    def product(code: str, count: int, **tests: int) -> object:
        limits = [{"code": f"{stage}{n}", "stage": stage} for stage in tests for n in range(tests[stage])]
        made = Plant(people).product(code, limits)
        with acting(people.analyst):
            for statement in BATCHES.split(";"):
                cursor.execute(statement, {"product": made.pk, "count": count, "stages": list(tests)})
        return made

    def grade_some(setup: object) -> None:
        while setup.grades.count() < GRADED and (
            job := GradingJob.objects.filter(setup=setup, status="pending").last()
        ):
            run_job(job.pk)

    columns = "Cards", "Reading a fit's data, s", "Counting the classes, s", "Grading, ms a card"
    print_heading("Processor time, Postgres's included", *columns)
    for size in SIZES:
        material = product(f"M{size}", size // BATCHES_PER_LOT, incoming=LOT_TESTS)
        tablets = product(f"T{size}", size, in_process=OWN_TESTS, release=1)
        with acting(people.analyst):
            cursor.execute(LOTS, [material.pk, BATCHES_PER_LOT, tablets.pk])
        limit = {"classes": "later_limit", "outcome": "release:release0", "lower": "85"}
        setup = create_setup(people.analyst, name="Early", product=tablets, stage="in_process", **limit)
        reading, counting = seconds(training, setup, FitRun()), seconds(cards_to_learn_from, setup, people.qa)
        version = fit_now(people.analyst, setup, plugin="fisher_discriminant")
        approve_version(people.qa, version, proof=proof(people.qa))
        grading = 1000 * seconds(grade_some, setup) / setup.grades.count()
        print_row(f"{size:,}", *(f"{each:.2f}" for each in (reading, counting, grading)))


def main() -> None:
    with RunningSystem("serve") as system:
        system.stop()  # No worker may take the jobs that are being timed.
        print(system.python("from benchmarks.grading import measure; measure()"))


if __name__ == "__main__":
    main()
