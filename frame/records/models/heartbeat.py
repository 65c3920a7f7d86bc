from django.db import models


class Heartbeat(models.Model):
    """When a queue's worker last ran the task that the scheduler sends it."""

    queue = models.CharField(primary_key=True, max_length=20)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.queue
