"""The audit trail's table. Only the triggers in `trail/guards.sql` add to it."""

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from frame.records.models.base import Listed
from frame.records.models.people import SecurityEvent, Token, User
from frame.records.roles import OVERSEERS, QUALITY_STAFF

ACCOUNT_TABLES = [model._meta.db_table for model in (User, Token, SecurityEvent)]


class AuditEntry(Listed):
    class Operation(models.TextChoices):
        INSERT = "INSERT", _("Created")
        UPDATE = "UPDATE", _("Changed")
        DELETE = "DELETE", _("Removed")

    at = models.DateTimeField(_("time"), db_index=True)
    actor = models.TextField(_("who"))
    reason = models.TextField(_("reason"), blank=True)
    operation = models.CharField(_("operation"), max_length=6, choices=Operation.choices)
    table_name = models.TextField(_("kind of record"))
    row_id = models.BigIntegerField(_("record id"))
    owner_table = models.TextField(blank=True)
    owner_id = models.BigIntegerField(null=True)
    old = models.JSONField(_("old values"), null=True)
    new = models.JSONField(_("new values"), null=True)
    position = models.BigIntegerField(_("position in the chain"), null=True)
    digest = models.BinaryField(null=True)

    readers = OVERSEERS

    class Meta:
        verbose_name = _("audit entry")
        verbose_name_plural = _("audit trail")
        indexes = [
            models.Index(fields=["row_id", "table_name"], name="audit_of_row"),
            models.Index(
                fields=["owner_id", "owner_table"], name="audit_of_owner", condition=Q(owner_id__isnull=False)
            ),
            models.Index(fields=["id"], name="audit_unsealed", condition=Q(position=None)),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["position"], name="audit_position", condition=Q(position__isnull=False)
            )
        ]

    def __str__(self) -> str:
        return _("Audit entry %(id)s") % {"id": self.pk}

    @classmethod
    def visible_to(cls, user: User) -> models.QuerySet["AuditEntry"]:
        if user.has_role(*QUALITY_STAFF):
            return cls.objects.all()
        return cls.objects.filter(table_name__in=ACCOUNT_TABLES)

    @classmethod
    def of(cls, table: str, row_id: int) -> models.QuerySet["AuditEntry"]:
        """Return the entries of one record and of its parts."""
        return cls.objects.filter(Q(table_name=table, row_id=row_id) | Q(owner_table=table, owner_id=row_id))
