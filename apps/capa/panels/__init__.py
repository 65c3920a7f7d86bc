"""The boxes on the pages of this app's records, and those that it adds to a batch's."""

from apps.capa.panels import action, advisor, analysis, batch, case, related, repeat, suggestion

__all__ = ["action", "advisor", "analysis", "batch", "case", "related", "repeat", "suggestion"]
