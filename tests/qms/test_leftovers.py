from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone

from frame.accounts.tasks import forget_expired_logins
from qms.runtime.scratch import scratch_file


def test_a_scratch_file_replaces_those_that_were_abandoned_and_leaves_those_in_use(tmp_path):
    (abandoned := tmp_path / "draft-1").write_text("half")
    (other := tmp_path / "backup.zip").write_text("whole")
    with scratch_file("draft-", tmp_path) as in_use:
        in_use.write_text("half")
        with scratch_file("draft-", tmp_path):
            assert in_use.exists() and not abandoned.exists()
    assert list(tmp_path.iterdir()) == [other]


@pytest.mark.django_db
def test_expired_logins_are_cleared():
    for key, minutes in (("expired", -1), ("current", 1)):
        Session.objects.create(pk=key, expire_date=timezone.now() + timedelta(minutes=minutes))
    forget_expired_logins()
    assert Session.objects.get().pk == "current"
