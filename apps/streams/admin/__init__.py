from apps.streams.admin import alarms, charts, elsewhere, monitors, streams

__all__ = ["alarms", "charts", "elsewhere", "monitors", "streams"]
