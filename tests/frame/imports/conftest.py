"""A kind of import of the tests' own, so that they hold whatever the higher apps register."""

import pytest
from django import forms
from django.core.files.base import ContentFile

from frame.imports.kinds import Column, Count, Kind, Type, kinds
from frame.imports.services.preparing import upload_file
from frame.records.forms import StepForm
from frame.records.models import Comment
from frame.records.roles import Role

ADDED = Count.find("remarks.added") or Count("remarks.added", "remarks added")


class RoomForm(StepForm):
    room = forms.CharField(label="Room", initial="A")


def load_remarks(job, chunks):
    for rows in chunks:
        for row in rows:
            if row.values["text"] == "forbidden":
                job.refuse(row.line, "text", "That may not be said.")
            if row.values["text"] == "crash":
                raise KeyError("crash")
            text = f"{row.values['batch']}: {row.values['text']}"
            Comment.objects.create(
                record_table=job.user._meta.db_table, record_id=job.user.pk, user=job.user, text=text
            )
        job.count(ADDED, len(rows))


REMARKS = Kind(
    "remarks",
    "Remarks",
    (Role.QA, Role.LAB_SYSTEM),
    [Column("batch", aliases=["lot"], required=True), Column("text", required=True), Column("on", Type.DATE)],
    load_remarks,
    options=RoomForm,
)


@pytest.fixture
def remarks(monkeypatch):
    """Registers the kind, and returns a function that lists what has been loaded."""
    monkeypatch.setitem(kinds, REMARKS.key, REMARKS)
    return lambda: list(Comment.objects.order_by("pk").values_list("text", flat=True))


@pytest.fixture
def upload(people, remarks):
    def upload(text="batch,text\n007,fine\n008,good\n", user=None, **more):
        file = ContentFile(text.encode(), "remarks.csv")
        return upload_file(user or people.qa, kind="remarks", file=file, **more)

    return upload
