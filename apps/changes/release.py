"""The changes that keep a batch from release."""

from collections.abc import Iterator

from django.db.models import Exists, Q
from django.utils.translation import gettext_lazy as _

from apps.changes.models import UNAPPROVED, Change, day_of_manufacture
from qms import sdk


def _blockers(batch: sdk.Batch) -> Iterator[sdk.Blocker]:
    for change in Change.over_batch(batch):
        if change.status in UNAPPROVED:
            yield sdk.Blocker(_("The batch was made under this change, which is not yet approved."), change)
        elif change.source_system:
            continue
        elif change.status == Change.Status.CANCELLED:
            text = _("The batch was made under this change, which was rejected or cancelled.")
            yield sdk.Blocker(text, change, can_be_justified=True)
        elif change.expires_on and change.expires_on < day_of_manufacture(batch):
            text = _("The batch was made under this temporary change after its last day.")
            yield sdk.Blocker(text, change, can_be_justified=True)


CONDITION = sdk.ReleaseCondition(
    _("Every change under which it was made is approved"),
    _blockers,
    lambda user: Q(~Exists(Change.over_outer_batch().filter(status__in=UNAPPROVED))),
    order=70,
    is_adverse=False,
)
