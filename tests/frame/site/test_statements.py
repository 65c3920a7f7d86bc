from django.utils import timezone

from apps.products.models import Product
from frame.site.statements import count_each, statement


def counted(name, user, build):
    return count_each([statement(name, user, build)])[0]


def test_kept_sql_is_built_once_and_still_sees_new_rows(people, plant):
    built = []

    def build():
        built.append(True)
        return Product.objects.filter(code__contains="%") | Product.objects.filter(code="A")

    assert counted(build, people.qa, build) == 0
    plant.draft("A")
    assert (counted(build, people.qa, build), len(built)) == (1, 1)


def test_sql_that_read_the_database_or_the_clock_is_never_kept(people, plant):
    def by_ids():
        return Product.objects.filter(pk__in=[0, *Product.objects.values_list("pk", flat=True)])

    def until_now():
        return type(people.qa).objects.filter(last_login__lte=timezone.now())

    assert [counted(build, people.qa, build) for build in (by_ids, until_now)] == [0, 0]
    plant.draft()
    type(people.qa).objects.filter(pk=people.qa.pk).update(last_login=timezone.now())
    assert [counted(build, people.qa, build) for build in (by_ids, until_now)] == [1, 1]
