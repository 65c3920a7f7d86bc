import pytest
from django.db import DatabaseError, transaction

from apps.capa.models import Nonconformance
from frame.audit.verification import verify
from frame.rechecks.models import Finding, RecheckRun
from frame.rechecks.rules import Recheck
from frame.rechecks.services import note_new_rules, run_recheck
from harness.fixtures.people import take_step

RULE = Recheck(
    "titles", "A title is short.", Nonconformance, Nonconformance.objects.all, lambda case: ["Too long"]
)


@pytest.fixture
def upgrade(monkeypatch):
    monkeypatch.setattr(Recheck, "all", classmethod(lambda cls: [RULE]))
    return lambda: note_new_rules("default")


@pytest.fixture
def close_a_case(cases):
    return lambda: cases.close(cases.assessed("minor"), justification="One tablet.")


def test_a_new_site_has_nothing_to_check(db, upgrade):
    upgrade()
    assert not RecheckRun.unfinished()


def test_a_rule_is_checked_once_on_what_was_signed_before_it_came(close_a_case, upgrade, people):
    earlier = close_a_case()
    upgrade()
    close_a_case()
    for _start in range(2):
        run_recheck(RULE.key)
        upgrade()
    assert [finding.record for finding in Finding.objects.all()] == [earlier]
    assert people.qa.notices.filter(code="finding.found").count() == 1


def test_a_review_needs_a_conclusion_is_locked_and_can_be_reopened(close_a_case, upgrade, people, pages_as):
    close_a_case()
    upgrade()
    run_recheck(RULE.key)
    finding, pages = Finding.objects.get(), pages_as(people.qa2)
    assert take_step(pages, finding, "review", conclusion=" ").status_code == 200
    assert take_step(pages, finding, "review", conclusion="No effect.").status_code == 302
    with pytest.raises(DatabaseError), transaction.atomic():
        Finding.objects.update(conclusion="Something else.")
    assert take_step(pages, finding, "reopen", reason="Wrong record.").status_code == 302
    assert take_step(pages, finding, "review", conclusion="The batch was recalled.").status_code == 302
    assert (Finding.objects.get().conclusion, verify()) == ("The batch was recalled.", [])
