"""Accounts, logging in, and API tokens."""
