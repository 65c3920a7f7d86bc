"""Reading a PDF as another program does, and batches that are ready for a certificate."""

import shutil
import subprocess

import pytest

from apps.inspections.documents.issuing import issue_certificate
from tests.plugins.prerequisites import missing


def content_of(response):
    assert response.status_code == 200
    return b"".join(response.streaming_content)


def poppler(tool, pdf, *options):
    if not shutil.which(tool):
        missing("poppler-utils is not installed.")
    return subprocess.run([tool, *options], input=pdf, capture_output=True, check=True).stdout.decode()


def text_of(pdf):
    """Return the text of a PDF, or of a response that holds one, in the order of writing and on one line."""
    pdf = pdf if isinstance(pdf, bytes) else content_of(pdf)
    return " ".join(poppler("pdftotext", pdf, "-raw", "-", "-").split())


@pytest.fixture
def released(plant, lab):
    limits = [
        {"code": "assay", "unit": "%", "lower": "95.0", "upper": "105.0", "method": "HPLC-17"},
        {"code": "impurity_total", "unit": "%", "upper": "0.50"},
    ]
    batch = plant.batch(plant.product(limits=limits), manufactured_on="2026-03-01", expires_on="2099-02-28")
    lab.fill(batch, assay="99.46", impurity_total="<0.05")
    lab.review(batch)
    return lab.release(batch)


@pytest.fixture
def certificate(released, lab):
    return lab.sign(issue_certificate, released)
