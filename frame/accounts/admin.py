from allauth.socialaccount.models import SocialAccount
from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from frame.accounts import locks, password_page
from frame.accounts.logging_in import has_second_factor
from frame.pages.page import Menu, Section
from frame.pages.record_admin import RecordAdmin
from frame.records.display import Badge
from frame.records.models import (
    SecurityEvent,
    Token,
    User,
)
from frame.records.roles import Role

__all__ = ["password_page"]


@admin.register(User)
class UserAdmin(RecordAdmin):
    menu = Menu(Section.SET_UP, 70, roles=(Role.ADMINISTRATOR,))
    about = _("Accounts are deactivated, never deleted, and a user name is never given out again.")
    columns = ["username", "full_name", "roles", "is_active", "last_login"]
    facts = [*columns, "email", "must_change_password", "password_changed_on", "unconfirmed_reset_by"]
    facts += ["second_factor", "single_sign_on"]
    badges = ["lock_state"]
    filters = ["is_active", "is_system"]
    search_fields = ["username", "full_name", "email"]
    ordering = ["is_system", "username"]

    @admin.display(description=_("Lock"))
    def lock_state(self, account: User) -> Badge | None:
        if locks.is_locked_by_passwords(account):
            return Badge(_("Locked after wrong passwords"), "bad")
        return Badge(_("Locked after wrong codes"), "bad") if locks.is_locked_by_codes(account) else None

    @admin.display(description=_("Second factor"))
    def second_factor(self, account: User) -> bool:
        return has_second_factor(account)

    @admin.display(description=_("Linked to single sign-on"))
    def single_sign_on(self, account: User) -> bool:
        return SocialAccount.objects.filter(user=account).exists()


@admin.register(Token)
class TokenAdmin(RecordAdmin):
    menu = Menu(Section.SET_UP, 75, roles=(Role.ADMINISTRATOR,))
    about = _("A token lets a program call the API as its account, within its scopes. It can never sign.")
    columns = facts = ["name", "user", "scopes", "expires_at", "revoked_at"]
    search_fields = ["name", "user__username"]


@admin.register(SecurityEvent)
class SecurityEventAdmin(RecordAdmin):
    menu = Menu(Section.OVERSIGHT, 85, roles=(Role.ADMINISTRATOR,))
    about = _("Logins, wrong passwords and locked accounts, each with the address that it came from.")
    columns = facts = ["at", "kind", "username", "address"]
    filters = ["kind", "username", "at"]
