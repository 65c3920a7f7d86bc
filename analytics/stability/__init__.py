"""Stability data: shelf life, results out of trend, and mean kinetic temperature."""
