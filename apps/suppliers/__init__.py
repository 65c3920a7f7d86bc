"""Suppliers, their qualifications and lots, and the severity with which those are sampled."""
