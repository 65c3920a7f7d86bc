from django.db import models
from django.db.models.functions import Now

from frame.records.models.people import User


class AnsweredCall(models.Model):
    """The answer to a POST with an `Idempotency-Key`, committed together with what that POST did."""

    user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    key = models.CharField(max_length=200)
    fingerprint = models.CharField(max_length=64)
    at = models.DateTimeField(db_default=Now(), db_index=True)
    status = models.PositiveSmallIntegerField(default=0)
    answer = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "key"], name="one_answer_per_key")]

    def __str__(self) -> str:
        return self.key
