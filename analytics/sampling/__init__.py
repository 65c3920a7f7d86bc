"""Acceptance sampling by attributes: the single plans of MIL-STD-105E, which ANSI Z1.4 shares."""
