"""One web process under the heaviest lawful calls, and under several kinds of load at once.

`python -m benchmarks.load 0.1` runs it at a tenth of the size. It is cut off if the web process passes the cap on
memory, or the run that on time. It fails if a call takes more than 500 MB, or waits a second for a lock of an
import or a withdrawal.
"""

import io
import json
import os
import signal
import sys
import time
import zipfile

import typst
from PIL import Image
from pypdf import PdfWriter
from xlsxwriter import Workbook

from benchmarks.beside_imports import beside_imports
from benchmarks.loaded_site import GOAL_MB, SET_UP, Site, moments
from benchmarks.tables import print_heading
from harness.running_system import RunningSystem

CAP_SECONDS = 1800


def workbook_with(part: str, before: bytes, filling: bytes, megabytes: float) -> bytes:
    """Return a small workbook, one of whose parts unpacks to that size."""
    with Workbook(plain := io.BytesIO()) as book:
        book.add_worksheet().write_row(0, 0, ["product", "batch"])
    with (
        zipfile.ZipFile(plain) as old,
        zipfile.ZipFile(filled := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            more = filling * int(megabytes * 1e6 / len(filling)) if name == part else b""
            new.writestr(name, old.read(name).replace(before, more + before))
    return filled.getvalue()


def large_bodies(site: Site, share: float) -> None:
    objects = b'{"x":[%s{}]}' % (b"{}," * int(42_400_000 * share))
    site.measure(
        f"{len(objects) / 1e6:.0f} MB of empty objects", 413, site.call, "nonconformances/", data=objects
    )
    names, count = [f"v{n}" for n in range(1000)], int(25_000 * share)
    site.add_stream("WIDE", names)
    body = json.dumps({"variables": names, "times": moments(count), "values": []}).encode()
    body = body[:-2] + b",".join([b"[%s]" % b",".join([b"1.25"] * 1000)] * count) + b"]}"
    site.measure(f"Deliver {count:,} × 1,000", 201, site.call, "streams/WIDE/observations/", data=body)
    site.measure("Read the latest 5,000", 200, site.call, "streams/WIDE/observations/?limit=5000")
    with site.system.sql() as sql:
        (stream,) = sql.execute("SELECT id FROM streams_stream WHERE code = 'WIDE'").fetchone()
    site.measure(
        "Chart all of it",
        200,
        site.page,
        f"streams/chart/?stream={stream}&variable=v0&variable=v999&length=0",
    )
    wrong = [{f"k{n}": 0 for n in range(28)}] * 10_000
    site.measure("10,000 results, every field unknown", 400, site.call, "results/", json={"results": wrong})


def large_files(site: Site, share: float) -> None:
    files = {
        f"a row of {100 * share:.0f} MB of empty cells": workbook_with(
            "xl/worksheets/sheet1.xml", b"</row>", b"<c/>", 100 * share
        ),
        f"{400 * share:.0f} MB of texts": workbook_with(
            "xl/sharedStrings.xml", b"</sst>", b"<si><t>%s</t></si>" % (b"x" * 30_000), 400 * share
        ),
    }
    for what, content in files.items():
        site.measure(f"Preview a workbook with {what}", 201, site.upload, "results", "a.xlsx", content)
    lines = ("ab," * int(333_000 * share) + "\n") * 50
    site.measure(
        f"Preview 50 lines of {333_000 * share:,.0f} cells", 201, site.upload, "results", "a.csv", lines
    )
    Image.new("RGBA", (6300, int(6300 * share))).save(photo := io.BytesIO(), "PNG")
    address = f"nonconformances/{site.found['case']}/attach/"
    attached = site.call(address, "qa", data={}, files={"file": ("a.png", photo.getvalue())})
    attached.raise_for_status()
    site.measure(f"Show a photo of {40 * share:.0f} million pixels", 200, site.page, "attachments/1/preview/")


def long_documents(site: Site, lots: list[int], tests: int) -> None:
    for count in lots:
        report, package = (
            f"nonconformances/{site.found[f'case {count}']}/report/",
            f"batches/P:LOT{count}/package/",
        )
        site.measure(f"A lot in {count:,} batches: the case's report", 200, site.call, report, "qa")
        site.measure("Its package", 200, site.call, package, "qa")
    for work, path in {
        "The same from its page, by a worker": f"documents/batch-package/{site.found[f'lot {lots[-1]}']}/",
        "The case's page": f"capa/nonconformance/{site.found['case id']}/",
        "That page as a PDF": f"print/capa.nonconformance/{site.found['case id']}/",
    }.items():
        site.measure(work, 200, site.page, path)
    site.measure(
        f"The package of {tests} tests, half failing", 200, site.call, "batches/WIDE:B/package/", "qa"
    )
    path = f"drivers/product/{site.found['product']}/batches/?type=xlsx"
    exported = site.measure(
        f"One row for each of {8 * tests:,} batches, with {tests} values", 200, site.page, path
    )
    assert exported.content.startswith(b"PK")


def long_procedure(site: Site, share: float) -> None:
    page = "[= Step #n \n #table(columns: 4, ..range(60).map(cell => [#cell])) #lorem(250) #pagebreak(weak: true)]"
    writer = PdfWriter(io.BytesIO(typst.compile(f"#for n in range({int(500 * share)}) {page}".encode())))
    writer.add_attachment("scan", os.urandom(int(12e6 * share)))
    writer.write(pdf := io.BytesIO())
    fields = {"code": "SOP-1", "title": "Long", "owner": "analyst", "roles": "reporter"}
    work = f"Upload a procedure of {500 * share:.0f} pages and {pdf.tell() / 1e6:.0f} MB"
    site.measure(work, 201, site.call, "procedures/", data=fields, files={"file": ("a.pdf", pdf.getvalue())})
    assert site.measure("Its stamped copy", 200, site.page, "procedures/file/1/").content.startswith(b"%PDF")


def wide_recall(site: Site, batches: int, shipments: int) -> None:
    lines = (
        f"D{n},P,LOT{batches}-{n % batches},C{n * 7 % 2000},2025-03-14,12,packs\n" for n in range(shipments)
    )
    text = "Delivery note,Product,Batch,Customer,Date,Quantity,Unit\n" + "".join(lines)
    number = site.upload("shipments", "a.csv", text, history_from="Old system", then="import").json()[
        "number"
    ]
    while (status := site.call(f"imports/{number}/").json()["status"]) in ("waiting", "running"):
        time.sleep(0.5)
    assert status == "imported"
    pk = site.found["recall"]
    site.measure(f"A recall of {shipments:,} shipments: its page", 200, site.page, f"complaints/recall/{pk}/")
    for key in ("report", "consignees", "shipments"):
        answer = site.measure(f"Its {key}", 200, site.page, f"documents/recall-{key}/{pk}/")
    assert len(answer.content.splitlines()) == shipments + 1


def long_lists(site: Site, cases: int) -> None:
    shown = "".join(f"&show={name}" for name in site.found["texts"])
    for file_type in ("csv", "xlsx"):
        work = f"{cases:,} cases, with six full texts each, as {file_type.upper()}"
        site.measure(work, 200, site.page, f"capa/nonconformance/?export={file_type}{shown}")
    site.measure("The trail of all this as CSV", 200, site.page, "records/auditentry/?export=csv")
    for work, path in {
        "cases": "nonconformances/?",
        "their trail": "audit-trail/?",
    }.items():
        site.measure(f"The API's largest page of {work}", 200, site.call, f"{path}limit=1000", "qa")


def main(share: float = 1) -> None:
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(f"The run passed its cap of {CAP_SECONDS} s."))
    signal.alarm(CAP_SECONDS)
    lots, tests, cases = [int(500 * share), int(5000 * share)], int(300 * share), int(2000 * share)
    with RunningSystem(env={"QMS_WEB_PROCESSES": "1"}) as system:
        site = Site(system, json.loads(system.python(SET_UP.format(lots=lots, tests=tests, wordy=cases))))
        print_heading("Heavy calls, one after another", "Call", "Status", "Seconds", "Peak MB", "MB after")
        long_lists(site, cases)
        long_documents(site, lots, tests)
        wide_recall(site, lots[-1], int(100_000 * share))
        long_procedure(site, share)
        large_files(site, share)
        large_bodies(site, share)
        longest_lock = beside_imports(site, share)
    if site.too_large or longest_lock > 1:
        sys.exit(
            f"Over {GOAL_MB} MB: {site.too_large}. The longest wait for an import: {longest_lock:.2f} s."
        )


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
