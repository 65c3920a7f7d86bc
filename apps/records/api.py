from typing import Any

from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers

from apps.records.models import (
    AuditEntry,
    Notice,
    Scope,
    SecurityEvent,
    Token,
    User,
    Webhook,
    WebhookDelivery,
)
from apps.records.rest.endpoint import Endpoint
from apps.records.rest.routing import route
from apps.records.rest.serializers import RecordSerializer
from apps.records.rest.viewset import RecordViewSet
from apps.records.roles import EVERYONE, Roles
from apps.records.services.evidence import attachment_for
from apps.records.ui.pages import download


class AccountSerializer(RecordSerializer):
    class Meta:
        model = User
        fields = [
            *("username", "full_name", "email", "roles", "is_active", "is_system", "last_login"),
            "must_change_password",
        ]


@route("accounts")
class AccountViewSet(RecordViewSet):
    serializer_class = AccountSerializer


class TokenSerializer(RecordSerializer):
    secret = serializers.CharField(allow_null=True, help_text="Given only when the token is made.")

    class Meta:
        model = Token
        fields = ["id", "user", "name", "scopes", "expires_at", "revoked_at", "secret"]


@route("tokens")
class TokenViewSet(RecordViewSet):
    serializer_class = TokenSerializer


class SecurityEventSerializer(RecordSerializer):
    class Meta:
        model = SecurityEvent
        fields = ["id", "at", "kind", "username", "address"]


@route("login-events")
class SecurityEventViewSet(RecordViewSet):
    serializer_class = SecurityEventSerializer


class NoticeSerializer(RecordSerializer):
    url = serializers.CharField(source="get_absolute_url")

    class Meta:
        model = Notice
        fields = ["id", "at", "text", "url", "read_at"]


@route("notices")
class NoticeViewSet(RecordViewSet):
    serializer_class = NoticeSerializer


class AuditEntrySerializer(RecordSerializer):
    class Meta:
        model = AuditEntry
        fields = [
            *("id", "position", "at", "actor", "reason"),
            *("operation", "table_name", "row_id", "old", "new"),
        ]


@route("audit-trail")
class AuditEntryViewSet(RecordViewSet):
    serializer_class = AuditEntrySerializer


class WebhookSerializer(RecordSerializer):
    secret = serializers.CharField(allow_null=True, help_text="Given only when the webhook is made.")

    class Meta:
        model = Webhook
        fields = ["id", "name", "address", "kinds", "is_active", "secret"]


@route("webhooks")
class WebhookViewSet(RecordViewSet):
    serializer_class = WebhookSerializer


class WebhookDeliverySerializer(RecordSerializer):
    event = serializers.CharField(source="event.kind")

    class Meta:
        model = WebhookDelivery
        fields = ["id", "webhook", "event", "message_id", "status", "failures", "due_at", "log"]


@route("webhook-deliveries")
class WebhookDeliveryViewSet(RecordViewSet):
    serializer_class = WebhookDeliverySerializer


@route("attachments")
class AttachmentViewSet(Endpoint):
    lookup_value_regex = "[0-9]{1,18}"

    def needs(self) -> tuple[Roles, Scope]:
        return EVERYONE, Scope.READ

    @extend_schema(
        summary="Download an attachment",
        parameters=[OpenApiParameter("id", int, "path")],
        responses={(200, "application/octet-stream"): OpenApiTypes.BINARY},
    )
    def retrieve(self, request: Any, pk: str) -> HttpResponseBase:
        attachment = attachment_for(request.user, int(pk))
        return download(attachment.file, attachment.name)
