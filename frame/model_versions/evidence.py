"""What a version's held-out record supports: its approval, and how sure its answers may claim to be."""

from functools import lru_cache

import numpy as np
from django.utils.translation import gettext as _

from analytics.contract import Report, Skill
from frame.model_versions.models import ModelVersion

_CONFUSION_OF_0_1_0 = "How the held-out cards were graded"


def skill_of(version: ModelVersion) -> Skill | None:
    """Return None for a monitor, and for a version of 0.1.0 whose report does not tell."""
    return _stored_skill(version.pk, version.state_hash)


@lru_cache(maxsize=1000)
def _stored_skill(pk: int, state_hash: str) -> Skill | None:
    """A report never changes and can be large, so a process reads it once."""
    report = Report.model_validate(ModelVersion.objects.values_list("report", flat=True).get(pk=pk))
    table = next((each for each in report.tables if each.title == _CONFUSION_OF_0_1_0), None)
    if report.skill or table is None:
        return report.skill
    return Skill.of_classes(np.array([row[1:] for row in table.rows]), [str(row[0]) for row in table.rows])


def no_better_than_guessing(version: ModelVersion) -> str:
    """Say why its record does not show that it beats guessing. Empty if it does."""
    skill = skill_of(version)
    if skill is None or skill.beats_guessing:
        return ""
    if not skill.cases:
        return _("It has too little data to be tried on any that it did not learn from. Fit again with more.")
    words = _(
        "It has not shown that it beats guessing. On held-out data it was right for %(right).0f %%, which may "
        "truly be as little as %(lowest).0f %%, and a guess gets %(guessing).0f %%. "
        "Fit again with more data or other inputs."
    )
    return words % {name: 100 * getattr(skill, name) for name in ("right", "lowest", "guessing")}
