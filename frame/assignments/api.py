from frame.api.routing import route
from frame.api.serializers import RecordSerializer
from frame.api.viewset import RecordViewSet
from frame.assignments.models import Extension


class ExtensionSerializer(RecordSerializer):
    class Meta:
        model = Extension
        fields = ["id", "subject", "old_due_on", "new_due_on", "reason", "requested_by", "status"]


@route("extensions")
class ExtensionViewSet(RecordViewSet):
    serializer_class = ExtensionSerializer
