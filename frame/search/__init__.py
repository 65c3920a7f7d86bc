"""The search box, across every type of record."""
