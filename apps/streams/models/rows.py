"""The tables that grow to millions of rows. `storage` reads and writes them, by binary COPY."""

from django.contrib.postgres.fields import ArrayField
from django.db import models

from frame.records.models import Attached


class Row(models.Model):
    """It has no foreign key, whose check would cost more than the row. No owner or batch is ever deleted."""

    pk = models.CompositePrimaryKey("owner_id", "number")
    owner_id = models.BigIntegerField()
    number = models.BigIntegerField()
    """From 1, in the order of arrival. A withdrawn import leaves a gap, and so does a long one before its rows."""
    at = models.DateTimeField()
    batch_id = models.BigIntegerField()
    """0 for none."""
    is_late = models.BooleanField()
    is_history = models.BooleanField()
    readings = ArrayField(models.FloatField())
    """NaN is a missing value."""

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self.owner_id}:{self.number}"


class Observation(Row):
    """Its owner is a stream. Variables added since it was stored are missing from its end."""

    digest = models.BigIntegerField()

    append_only = True

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner_id", "at", "digest"], name="observed_once")]


class Point(Row):
    """A judged point of a control chart. Its owner is a watch, and `judging.points` names its readings.

    It is worked out from the values, and replaced when a lab result is corrected.
    """

    class Meta:
        indexes = [models.Index(fields=["owner_id", "at"], name="point_time")]


class Block(Attached):
    """The extremes of some consecutive rows of a stream or a watch, from which long periods are drawn."""

    size = models.BigIntegerField()
    last_number = models.BigIntegerField()
    first_at = models.DateTimeField()
    last_at = models.DateTimeField()
    lowest = ArrayField(models.FloatField())
    highest = ArrayField(models.FloatField())

    class Meta:
        indexes = [
            models.Index(fields=["record_table", "record_id", "size", "last_at"], name="block_time"),
            models.Index(fields=["record_id", "size", "last_number"], name="block_number"),
        ]

    def __str__(self) -> str:
        return f"{self.record_table}:{self.record_id}:{self.last_number}"
