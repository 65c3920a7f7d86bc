from apps.records.rest.routing import route
from apps.records.rest.serializers import RecordSerializer
from apps.records.rest.viewset import RecordViewSet
from frame.assignments.models import Extension


class ExtensionSerializer(RecordSerializer):
    class Meta:
        model = Extension
        fields = ["id", "subject", "old_due_on", "new_due_on", "reason", "requested_by", "status"]


@route("extensions")
class ExtensionViewSet(RecordViewSet):
    serializer_class = ExtensionSerializer
