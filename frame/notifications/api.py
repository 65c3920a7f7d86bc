from rest_framework import serializers

from frame.api.routing import route
from frame.api.serializers import RecordSerializer
from frame.api.viewset import RecordViewSet
from frame.records.models import (
    Notice,
    Webhook,
    WebhookDelivery,
)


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
