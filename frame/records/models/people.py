"""Accounts, their tokens, and the log of logins."""

from typing import ClassVar, Self

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models.functions import MD5, Lower, Now
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from frame.records.models.base import Record
from frame.records.roles import OVERSEERS, PEOPLE, SIGNERS, Role
from frame.registry import Choice


class User(AbstractBaseUser, Record):
    username = models.CharField(
        _("user name"), max_length=150, unique=True, validators=[UnicodeUsernameValidator()]
    )
    full_name = models.CharField(_("full name"), max_length=200, help_text=_("Shown on every signature."))
    email = models.EmailField(_("e-mail"), blank=True)
    roles = ArrayField(
        models.CharField(max_length=20, choices=Role.choices),
        verbose_name=_("roles"),
        default=list,
        blank=True,
    )
    is_active = models.BooleanField(_("active"), default=True)
    is_system = models.BooleanField(_("system account"), default=False)
    must_change_password = models.BooleanField(_("must change password"), default=False)
    password_changed_on = models.DateField(_("password changed"), default=timezone.localdate)
    unconfirmed_reset_by = models.ForeignKey(
        "self",
        models.PROTECT,
        verbose_name=_("awaits confirmation, after a password set by"),
        null=True,
        blank=True,
        related_name="+",
    )
    # The trail shows that a password changed without holding anything that could be cracked.
    password_mark = models.GeneratedField(
        verbose_name=_("password"),
        expression=MD5("password"),
        output_field=models.CharField(max_length=32),
        db_persist=True,
    )

    objects = BaseUserManager()

    USERNAME_FIELD = "username"
    code_field = "username"
    has_fixed_access = True
    readers = OVERSEERS
    unaudited = ("password", "last_login")

    class Meta:
        verbose_name = _("account")
        verbose_name_plural = _("accounts")
        ordering = ["full_name"]
        indexes = [GinIndex(fields=["roles"], name="account_roles")]
        constraints = [
            models.UniqueConstraint(
                Lower("username"),
                name="username_in_any_case",
                violation_error_message=_("This user name is taken. Names are never reused."),
            )
        ]

    def __str__(self) -> str:
        return self.full_name

    def has_role(self, *roles: Role) -> bool:
        return self.is_active and any(role in self.roles for role in roles)

    @property
    def is_staff(self) -> bool:
        """Whether the account may log in to the pages. Django's admin asks by this name."""
        return self.has_role(*PEOPLE)

    @property
    def is_signer(self) -> bool:
        return self.has_role(*SIGNERS) or self.teams.exists()

    @property
    def signing_obstacle(self) -> str:
        """Why the password cannot sign now. Empty if it can."""
        if self.must_change_password:
            return gettext("An administrator set your password. Change it before you sign.")
        if self.unconfirmed_reset_by_id:
            return gettext("You can sign once QA, or another administrator, has confirmed your account.")
        if 0 < settings.PASSWORD_DAYS < (timezone.localdate() - self.password_changed_on).days:
            return gettext("Your password has expired. Change it before you sign.")
        return ""

    @classmethod
    def holding(cls, *roles: Role) -> models.QuerySet["User"]:
        return cls.objects.filter(is_active=True, roles__overlap=list(roles))


class Scope(Choice):
    """A kind of call to which a token can be kept."""

    READ: ClassVar["Scope"]
    ALL: ClassVar["Scope"]


Scope.READ = Scope("read", _("Read"))
Scope.ALL = Scope("all", _("Everything that the account may do"))


class Token(Record):
    user = models.ForeignKey(User, models.PROTECT, verbose_name=_("account"), related_name="tokens")
    name = models.CharField(_("name"), max_length=100, help_text=_("Which system will use it."))
    scopes = ArrayField(models.CharField(max_length=20, choices=Scope.choices), verbose_name=_("scopes"))
    digest = models.CharField(_("digest"), max_length=64, unique=True, editable=False)
    expires_at = models.DateTimeField(_("expires"))
    revoked_at = models.DateTimeField(_("revoked"), null=True, blank=True)

    secret: str | None = None
    """Known only to the call that made the token."""

    has_fixed_access = True
    readers = PEOPLE
    part_of = "user"

    class Meta:
        verbose_name = _("API token")
        verbose_name_plural = _("API tokens")

    def __str__(self) -> str:
        return self.name

    @property
    def owner_id(self) -> int:
        return self.user_id

    @property
    def is_usable(self) -> bool:
        return self.revoked_at is None and self.expires_at > timezone.now()

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet[Self]:
        tokens = super().visible_to(user)
        return tokens if user.has_role(Role.ADMINISTRATOR, Role.AUDITOR) else tokens.filter(user=user)


class SecurityEvent(Record):
    class Kind(models.TextChoices):
        LOGIN = "login", _("Logged in")
        FAILED_LOGIN = "failed_login", _("Failed to log in")
        FAILED_SIGNING = "failed_signing", _("Failed to sign")
        FAILED_CODE = "failed_code", _("Gave a wrong second-factor code")
        LOCKED = "locked", _("Locked")
        UNLOCKED = "unlocked", _("Unlocked")
        SECOND_FACTOR_ADDED = "second_factor_added", _("Set up a second factor")
        SIGN_ON_LINKED = "sign_on_linked", _("Linked to single sign-on")
        METHODS_RESET = "methods_reset", _("Second factor and sign-on link removed")

    at = models.DateTimeField(_("time"), db_default=Now())
    kind = models.CharField(_("event"), max_length=20, choices=Kind.choices)
    username = models.CharField(_("user name"), max_length=150)
    address = models.CharField(_("address"), max_length=64, blank=True)
    account = models.ForeignKey(User, models.PROTECT, verbose_name=_("account"), null=True, related_name="+")
    """Set where the event changed the account, on whose timeline it then appears. A mere attempt has none."""

    ATTEMPTS = (Kind.LOGIN, Kind.FAILED_LOGIN, Kind.FAILED_SIGNING, Kind.FAILED_CODE)

    readers = OVERSEERS
    part_of = "account"
    append_only = True
    tones = {Kind.FAILED_LOGIN: "bad", Kind.FAILED_SIGNING: "bad", Kind.FAILED_CODE: "bad"}

    class Meta:
        verbose_name = _("login event")
        verbose_name_plural = _("login events")

    def __str__(self) -> str:
        return f"{self.username}: {self.get_kind_display()}"

    @classmethod
    def note(cls, kind: str, account: User | None, address: str = "") -> None:
        # What was typed for an unknown name is often a password, and the trail is for ever.
        username = account.username if account else "(unknown name)"
        changed = None if kind in cls.ATTEMPTS else account
        cls.objects.create(kind=kind, username=username, address=address, account=changed)
