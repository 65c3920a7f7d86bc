"""Procedures as uploaded files with versions, and who has been trained on them."""
