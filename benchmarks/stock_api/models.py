from django.contrib.postgres.fields import ArrayField
from django.db import models
from simple_history.models import HistoricalRecords


class Result(models.Model):
    """No index but its id, no relation, no trigger."""

    external_id = models.CharField(max_length=200)
    product = models.CharField(max_length=200)
    batch = models.CharField(max_length=200)
    characteristic = models.CharField(max_length=200)
    value = models.CharField(max_length=200)
    measured_at = models.DateTimeField()

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.external_id


class PlainResult(Result):
    pass


class ResultWithHistory(Result):
    history = HistoricalRecords()


class PlainObservation(models.Model):
    at = models.DateTimeField()
    readings = ArrayField(models.FloatField(null=True))

    def __str__(self) -> str:
        return str(self.at)
