from apps.streams.models.alarm import AffectedBatch, Alarm
from apps.streams.models.monitor import BatchPoint, Monitor, Watch
from apps.streams.models.rows import Block, Observation, Point
from apps.streams.models.stream import BatchSpan, Delivery, Stream, Variable

__all__ = [
    "AffectedBatch",
    "Alarm",
    "BatchPoint",
    "BatchSpan",
    "Block",
    "Delivery",
    "Monitor",
    "Observation",
    "Point",
    "Stream",
    "Variable",
    "Watch",
]
