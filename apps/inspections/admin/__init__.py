from apps.inspections.admin import cards, entry, investigations, results, samples, trends

__all__ = ["cards", "entry", "investigations", "results", "samples", "trends"]
