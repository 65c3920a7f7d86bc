from collections.abc import Sequence
from typing import Any

from django.db.models import Count
from django.utils.translation import gettext as _

from apps.capa.models import Nonconformance
from apps.drivers.models import Citation, Study
from apps.products.models import Batch, Characteristic, Product, Stage
from frame.records.acting import save, service
from frame.records.background import enqueue
from frame.records.models import User
from frame.records.refusals import Refused


@service()
def study_result(user: User, test: Characteristic, **options: Any) -> Study:
    return _request(user, test, **options)


@service()
def study_for_case(
    user: User, case: Nonconformance, *, characteristic: Characteristic, **options: Any
) -> Study:
    return _request(user, characteristic, nonconformance=case, **options)


def _request(
    user: User,
    test: Characteristic,
    *,
    stage: str = "",
    other_products: Sequence[Product] = (),
    batch: Batch | None = None,
    **fields: Any,
) -> Study:
    """Ask the worker for a study. Without a stage, it is of the one at which the test has most results."""
    if batch and batch.product not in (test.product, *other_products):
        raise Refused({"batch": _("It is not a batch of %(product)s.") % {"product": test.product}})
    if fields.get("starts_on") and fields.get("ends_on") and fields["ends_on"] < fields["starts_on"]:
        raise Refused({"ends_on": _("The period ends before it starts.")})
    stages = test.reportables.values_list("card__stage").annotate(count=Count("pk")).order_by("-count")
    stage = stage or next((name for name, _count in stages), Stage.RELEASE)
    study = save(Study(characteristic=test, stage=stage, batch=batch, requested_by=user), **fields)
    study.other_products.set(other_products)
    enqueue("apps.drivers.tasks.study", study.pk)
    return study


@service()
def attach_study(user: User, case: Nonconformance, *, study: Study) -> Nonconformance:
    if study.status != Study.Status.DONE:
        raise Refused({"study": _("Only a finished study can be attached.")})
    save(Citation(nonconformance=case, study=study, attached_by=user))
    return case


@service()
def detach_study(user: User, case: Nonconformance, *, study: Study, reason: str) -> Nonconformance:
    if not case.cited_studies.filter(study=study).delete()[0]:
        raise Refused({"study": _("This study is not attached to it.")})
    return case
