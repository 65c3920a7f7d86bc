from apps.streams.admin import alarms, changes, charts, elsewhere, monitors, streams

__all__ = ["alarms", "changes", "charts", "elsewhere", "monitors", "streams"]
