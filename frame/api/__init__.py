"""Endpoints, paging, idempotency keys and the schema."""
