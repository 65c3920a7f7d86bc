"""What each new version of a specification changed."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from apps.products.models import Limit, Specification
from frame.printing.blocks import Block, heading, paragraph, remark, table
from frame.records.display import label_of, plain, value_of

_NOT_COMPARED = (
    *("id", "specification", "characteristic", "stage"),
    *("lower", "upper", "q", "accepted", "aql", "inspection_level"),
)
"""What names a limit, and what its requirement already says. Every other field is compared."""
COMPARED = ("requirement", *(field.name for field in Limit._meta.fields if field.name not in _NOT_COMPARED))


def specification_changes(versions: QuerySet[Specification]) -> Iterator[Block]:
    if not versions:
        yield remark(_("No version took effect in the period."))
    for version in versions.order_by("version"):
        yield heading(_("%(version)s, from %(day)s") % {"version": version, "day": version.effective_on}, 2)
        if version.change:
            yield paragraph(version.change)
        earlier = version.product.specifications.filter(
            version__lt=version.version, status__in=[version.Status.APPROVED, version.Status.HISTORY]
        )
        if previous := earlier.order_by("version").last():
            columns = {_("Test"): 4, _("What changed"): 3, _("Before"): 3, _("After"): 3}
            yield table(columns, _differences(previous, version), _("No limit changed."))
        else:
            yield remark(_("The first version."))


def _differences(*versions: Specification) -> Iterator[list[Any]]:
    before, after = (
        {
            (limit.characteristic_id, limit.stage): limit
            for limit in version.limits.select_related("characteristic")
        }
        for version in versions
    )
    for key, limit in (before | after).items():
        for name in COMPARED if key in before and key in after else COMPARED[:1]:
            old, new = (
                plain(value_of(side[key], name)) if key in side else _("Not tested")
                for side in (before, after)
            )
            if old != new:
                yield [limit, label_of(Limit, name), old, new]
