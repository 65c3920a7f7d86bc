from frame.api.routing import route
from frame.api.serializers import RecordSerializer
from frame.api.viewset import RecordViewSet
from frame.records.models import (
    AuditEntry,
)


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
