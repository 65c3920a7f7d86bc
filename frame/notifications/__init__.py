"""Notices, e-mail and webhooks."""
