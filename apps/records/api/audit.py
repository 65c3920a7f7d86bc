from apps.records.models import (
    AuditEntry,
)
from apps.records.rest.routing import route
from apps.records.rest.serializers import RecordSerializer
from apps.records.rest.viewset import RecordViewSet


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
