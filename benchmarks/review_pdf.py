"""A job of `first_release`: the PDF of a year's review, on the site that `benchmarks.pages` grows.

Each version runs this file as a script, with its own code on the path, and so grows the same site for itself.
"""

import os
import subprocess
import sys
import time
from typing import Any

import psutil

READ_BY_A_REVIEW = """
    products.Batch capa.Nonconformance capa.Nonconformance_root_causes capa.Nonconformance_actions capa.Action
    capa.EffectivenessCheck capa.AffectedBatch inspections.InspectionCard inspections.Result
    inspections.ReportableResult inspections.LabInvestigation streams.Alarm streams.AffectedBatch
"""


def review_pdf(side: Any) -> None:
    from benchmarks.side_by_side import Cost
    from harness.running_system import PROJECT

    code, batches = side.code or PROJECT, side.size // 2
    command, env = [sys.executable, "-P", __file__, str(batches)], os.environ | {"PYTHONPATH": str(code)}
    printed = subprocess.run(command, cwd=code, env=env, stdout=subprocess.PIPE, check=True, text=True).stdout
    for line in printed.splitlines():
        side.costs[f"A year's review as a PDF, of {batches:,} batches in two years"].append(
            Cost(*map(float, line.split()))
        )


def _cpu() -> float:
    this = psutil.Process()
    return sum(sum(each.cpu_times()[:4]) for each in (this, *this.children(recursive=True)))


def _grow_and_print(batches: int) -> None:
    from benchmarks import pages

    with pages.running_postgres() as server:
        from django.test import Client

        from apps.reviews.models import ProductReview
        from benchmarks import grown_site

        pages.migrate()
        grown_site.GROWING, grown_site.OBSERVATIONS_FOR_A_CASE = READ_BY_A_REVIEW, 0
        people, client = grown_site.People(), Client()
        site = grown_site.GrownSite(people, batches)
        with server.connect(pages.RECORDS_DATABASE) as superuser:
            site.grow_to(batches, superuser)
        client.force_login(people.qa, "django.contrib.auth.backends.ModelBackend")
        address = f"/api/v1/product-reviews/{ProductReview.objects.get().number}/pdf/"
        for _ in range(2):
            cpu, wall = _cpu(), time.perf_counter()
            pages.fetch(client, address)
            wall = time.perf_counter() - wall
            print(_cpu() - cpu, wall)


if __name__ == "__main__":
    _grow_and_print(int(sys.argv[1]))
