"""The metrics of nonconformances and actions."""
