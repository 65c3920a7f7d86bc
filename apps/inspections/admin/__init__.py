from apps.inspections.admin import cards, entry, investigations, results

__all__ = ["cards", "entry", "investigations", "results"]
