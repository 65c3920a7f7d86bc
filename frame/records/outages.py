"""Trouble with the database that says nothing about the work: the same work may succeed a moment later."""

from django.db import InterfaceError, OperationalError

OUTAGES = (OperationalError, InterfaceError)
"""A deadlock, a restart, or a connection that is lost."""
