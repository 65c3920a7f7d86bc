from apps.grading.admin import checklists, grades, setups

__all__ = ["checklists", "grades", "setups"]
