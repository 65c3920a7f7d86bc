"""Fitting, approving and loading the analytics plugins' models."""
