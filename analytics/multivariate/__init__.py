"""Hotelling's T² and the multivariate EWMA."""
