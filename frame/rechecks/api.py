from rest_framework import serializers

from frame.api.routing import route
from frame.api.serializers import RecordSerializer
from frame.api.viewset import RecordViewSet
from frame.rechecks.models import Finding


class FindingSerializer(RecordSerializer):
    record_url = serializers.CharField()

    class Meta:
        model = Finding
        fields = ["id", "key", "subject", "record_url", "rule", "breach", "found_at", "status", "conclusion"]


@route("upgrade-findings")
class FindingViewSet(RecordViewSet):
    serializer_class = FindingSerializer
