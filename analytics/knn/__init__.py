"""Iterative nearest neighbours with per-sample weights: suggestions for a case from past cases."""
