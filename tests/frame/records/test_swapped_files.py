"""`qms verify` on a file that was swapped with the triggers off: its content, for another stored file, or for none."""

import pytest
from django.core.files.base import ContentFile

from frame.audit.verification import verify
from frame.evidence.services import attach_file
from frame.records.models import StoredFile

CONTENT = "UPDATE records_chunk SET content = 'other' WHERE file_id = '{own}'"
REMOVAL = "DELETE FROM records_storedfile WHERE sha256 = '{own}'"


def found_after(superuser_sql, statement, own):
    other = StoredFile.store(b"other").pk
    assert verify() == []
    superuser_sql.execute(statement.format(own=own, other=other))
    return " ".join(verify())


@pytest.mark.parametrize(
    ("statement", "finding"),
    [
        (CONTENT, "file of the attachment with id 1 (run.pdf) was changed"),
        ("UPDATE records_attachment SET file_id = '{other}'", "had its file_id changed"),
        (REMOVAL, "file of the attachment with id 1 (run.pdf) was removed"),
    ],
    ids=["content", "another file", "none"],
)
def test_verify_finds_a_swapped_attachment(superuser_sql, people, cases, statement, finding):
    attachment = attach_file(people.qa, cases.reported(), file=ContentFile(b"chromatogram", "run.pdf"))
    assert finding in found_after(superuser_sql, statement, attachment.file_id)


@pytest.mark.parametrize(
    ("statement", "finding"),
    [
        (CONTENT, "file of the model version with id 1 (Watch, version 1) was changed"),
        (
            "UPDATE plugins_modelversion SET state_id = '{other}', state_hash = '{other}'",
            "was changed after Test qa signed it",
        ),
        (REMOVAL, "file of the model version with id 1 (Watch, version 1) was removed"),
    ],
    ids=["content", "another file", "none"],
)
def test_verify_finds_a_swapped_model_state(superuser_sql, press, statement, finding):
    press.run(300)
    assert finding in found_after(superuser_sql, statement, press.watch().state_hash)
