"""The roles that an account can hold, and the groups of them that rules name."""

from django.db import models
from django.utils.translation import gettext_lazy as _


class Role(models.TextChoices):
    REPORTER = "reporter", _("Reporter")
    ANALYST = "analyst", _("Analyst")
    QA = "qa", _("QA")
    AUDITOR = "auditor", _("Auditor")
    LAB_SYSTEM = "lab_system", _("Lab system")
    ADMINISTRATOR = "administrator", _("Administrator")


Roles = tuple[Role, ...]

EVERYONE: Roles = tuple(Role)
PEOPLE: Roles = tuple(role for role in Role if role != Role.LAB_SYSTEM)
WRITERS: Roles = tuple(role for role in Role if role != Role.AUDITOR)
QUALITY_STAFF: Roles = (Role.ANALYST, Role.QA, Role.AUDITOR)
QUALITY_READERS: Roles = (*QUALITY_STAFF, Role.LAB_SYSTEM)
OVERSEERS: Roles = (Role.QA, Role.AUDITOR, Role.ADMINISTRATOR)
DOERS: Roles = (Role.REPORTER, Role.ANALYST, Role.QA)
"""Those who do the plant's work."""
SIGNERS = (Role.ANALYST, Role.QA, Role.ADMINISTRATOR)
