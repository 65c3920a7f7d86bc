from frame.model_versions.models.pending import PendingWork
from frame.model_versions.models.runs import FitRun
from frame.model_versions.models.versions import ModelVersion

__all__ = ["FitRun", "ModelVersion", "PendingWork"]
