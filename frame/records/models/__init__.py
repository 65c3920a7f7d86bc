from frame.records.models.base import Attached, Listed, Record, content_of
from frame.records.models.calls import AnsweredCall
from frame.records.models.evidence import Attachment, Comment, Signature
from frame.records.models.heartbeat import Heartbeat
from frame.records.models.outgoing import Event, EventKind, Notice
from frame.records.models.people import Scope, SecurityEvent, Token, User
from frame.records.models.stored import Chunk, StoredFile
from frame.records.models.trail import AuditEntry
from frame.records.models.webhooks import Webhook, WebhookDelivery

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
