from rest_framework import serializers

from apps.records.models import (
    Notice,
    Webhook,
    WebhookDelivery,
)
from apps.records.rest.routing import route
from apps.records.rest.serializers import RecordSerializer
from apps.records.rest.viewset import RecordViewSet


class NoticeSerializer(RecordSerializer):
    url = serializers.CharField(source="get_absolute_url")

    class Meta:
        model = Notice
        fields = ["id", "at", "text", "url", "read_at"]


@route("notices")
class NoticeViewSet(RecordViewSet):
    serializer_class = NoticeSerializer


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
