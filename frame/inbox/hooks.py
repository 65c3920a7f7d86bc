from django.utils.translation import gettext_lazy as _

from frame.imports.models import Import
from frame.inbox.guide import STAFF, FirstStep
from frame.records.models import User
from frame.records.roles import Role
from frame.registry import register

register(
    FirstStep(
        10,
        _("Add an analyst's account"),
        _("An analyst enters results, and QA approves. Nobody approves their own work."),
        (Role.ADMINISTRATOR,),
        lambda: all(User.holding(role).exists() for role in STAFF) and User.holding(*STAFF).count() > 1,
        lambda: User.list_url("add"),
    ),
    FirstStep(
        90,
        _("Import your history"),
        _("Optional. Earlier specifications, results and nonconformances give trends and suggestions."),
        STAFF,
        lambda: Import.objects.filter(status__in=["imported", "reconciled"]).exists(),
        lambda: Import.list_url("add"),
    ),
)
