from rest_framework import serializers

from frame.api.routing import route
from frame.api.serializers import RecordSerializer
from frame.api.viewset import RecordViewSet
from frame.records.models import (
    SecurityEvent,
    Token,
    User,
)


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
