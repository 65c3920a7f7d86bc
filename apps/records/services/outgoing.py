"""Telling people and other systems. Call these inside the transaction of what happened."""

from collections.abc import Iterable
from typing import Any

from apps.records.models import Event, Listed, Notice, User


def notify(recipients: Iterable[User], news: Iterable[tuple[Listed, str]]) -> None:
    """Give each recipient a notice for each (record, text)."""
    Notice.objects.bulk_create(
        Notice(recipient=recipient, record_table=record._meta.db_table, record_id=record.pk, text=text)
        for record, text in news
        for recipient in recipients
    )


def publish(kind: Event.Kind, happenings: Iterable[dict[str, Any]]) -> None:
    """Record one event for each dictionary, which names its records by their codes."""
    Event.objects.bulk_create(Event(kind=kind, data=data) for data in happenings)
