from apps.plugins.models.pending import PendingWork
from apps.plugins.models.runs import FitRun
from apps.plugins.models.versions import ModelVersion

__all__ = ["FitRun", "ModelVersion", "PendingWork"]
