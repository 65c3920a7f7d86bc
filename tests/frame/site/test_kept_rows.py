"""SQL that is built once must still answer for the record, the person and the data of each use."""

import pytest
from django.db.models import F

from frame.records.models import User
from frame.records.roles import Role
from frame.site.current import held_site
from frame.site.kept_rows import Among, Kept


@pytest.fixture(autouse=True)
def as_in_a_request(db):
    with held_site():
        yield


def account(pk):
    return [each.username for each in Kept(pk, lambda pk: User.objects.filter(pk=pk))]


def test_each_use_gets_the_rows_of_its_own_id(people):
    assert account(people.qa.pk) == [people.qa.username]
    assert account(people.analyst.pk) == [people.analyst.username]
    assert account(10**30) == []


def test_the_query_is_built_once_and_the_rows_are_read_each_time(people, monkeypatch):
    kept = Kept(people.qa.pk, lambda pk: User.objects.filter(pk=pk))
    kept.first().full_name = "Changed in memory"
    monkeypatch.setattr(User.objects, "filter", None)

    assert kept.first().full_name == people.qa.full_name


def test_a_list_of_ids_may_have_any_length(people):
    def found(*users):
        ids = [user.pk for user in users]
        return set(Kept(ids, lambda ids: User.objects.filter(Among(F("pk"), ids))))

    assert found(people.qa) == {people.qa}
    assert found() == set()
    assert found(people.qa2, people.analyst) == {people.qa2, people.analyst}


def test_constants_and_people_each_get_their_own_sql(people):
    def others(role, user):
        return set(
            Kept(None, lambda _none, role, user: User.holding(role).exclude(pk=user.pk), (role,), user)
        )

    qa, qa2, auditor = people.qa, people.qa2, people.auditor

    assert others(Role.QA, qa) == {qa2}
    assert others(Role.QA, qa2) == {qa}
    assert others(Role.AUDITOR, qa2) == {auditor}


def test_a_query_that_would_freeze_a_value_is_refused(people):
    with pytest.raises(TypeError, match="values of its own"):
        list(Kept(people.qa.pk, lambda pk: User.objects.filter(pk=pk, username=people.qa.username)))
    with pytest.raises(ValueError, match="does not filter"):
        list(Kept(people.qa.pk, lambda pk: User.objects.filter(username=str(pk))))
