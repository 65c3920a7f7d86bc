from apps.equipment.models import Doubt, Equipment, LogEntry
from qms import sdk

sdk.serve("equipment", Equipment, "is_overdue")
sdk.serve("logbook-entries", LogEntry)
sdk.serve("results-in-doubt", Doubt)
