from apps.inspections.admin import cards, entry, investigations, results, trends

__all__ = ["cards", "entry", "investigations", "results", "trends"]
