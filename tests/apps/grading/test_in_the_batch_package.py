import io
import re
import zipfile

from harness.fixtures.documents import content_of, text_of


def test_a_batchs_package_tells_its_grade_and_the_model_that_gave_it(works, version, people, api_as):
    card = works.card("NEW-1", "101")
    package = content_of(api_as(people.auditor).get(f"/api/v1/batches/{card.batch.code}/package/"))
    grades = text_of(zipfile.ZipFile(io.BytesIO(package)).read("batch.pdf")).partition("Predictions")[2]
    assert f"Predicted: {works.grade(card).label}" in grades and str(version) in grades
    assert re.search(r"\b\d{2} %", grades)
