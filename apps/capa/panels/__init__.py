"""The boxes on the pages of this app's records, and those that it adds to a batch's."""

from apps.capa.panels import action, advisor, batch, case, related, suggestion

__all__ = ["action", "advisor", "batch", "case", "related", "suggestion"]
