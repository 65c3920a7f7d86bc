"""Complaints from the market, shipments, and recalls."""
