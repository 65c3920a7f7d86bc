from io import StringIO

import pytest
from django.core.management import call_command

from apps.complaints.handling import services
from harness.fixtures.cases import entry
from harness.fixtures.people import take


class Desk:
    """Takes steps by their names, and brings complaints to each stage."""

    def __init__(self, people, folder):
        self.people, self.folder = people, folder

    take = staticmethod(take)

    def logged(self, **fields):
        told = {"title": "Broken tablets", "description": "Three were broken in the blister."}
        return services.log_complaint(self.people.reporter, **told | fields)

    def triage(self, complaint, risk="minor", **more):
        rating = {"category": entry("Material defect"), "risk": risk, "assessment": "No harm was done."}
        return self.take(self.people.qa, complaint, "triage", owner=self.people.analyst, **rating | more)

    def conclude(self, complaint, by=None, outcome="confirmed"):
        self.take(self.people.qa, complaint, "reply", reply="We are sorry.", replied_on=complaint.received_on)
        return self.take(
            by or self.people.analyst, complaint, "conclude", outcome=outcome, conclusion="In transit."
        )

    def import_file(self, kind, content, *options):
        path, output = self.folder / f"{kind}.csv", StringIO()
        path.write_text(content)
        call_command("import_file", kind, path, "--user", self.people.qa.username, *options, stdout=output)
        return output.getvalue()


@pytest.fixture
def desk(people, tmp_path):
    return Desk(people, tmp_path)


@pytest.fixture
def everyone(people):
    return [people.reporter, people.analyst, people.qa, people.qa2, people.auditor, people.admin]
