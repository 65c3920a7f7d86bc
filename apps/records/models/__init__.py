from apps.records.models.base import Attached, Listed, Record, content_of
from apps.records.models.calls import AnsweredCall
from apps.records.models.evidence import Attachment, Comment, Signature
from apps.records.models.heartbeat import Heartbeat
from apps.records.models.outgoing import Event, EventKind, Notice
from apps.records.models.people import Scope, SecurityEvent, Token, User
from apps.records.models.stored import Chunk, StoredFile
from apps.records.models.trail import AuditEntry
from apps.records.models.webhooks import Webhook, WebhookDelivery

__all__ = [
    "AnsweredCall",
    "Attached",
    "Attachment",
    "AuditEntry",
    "Chunk",
    "Comment",
    "Event",
    "EventKind",
    "Heartbeat",
    "Listed",
    "Notice",
    "Record",
    "Scope",
    "SecurityEvent",
    "Signature",
    "StoredFile",
    "Token",
    "User",
    "Webhook",
    "WebhookDelivery",
    "content_of",
]
