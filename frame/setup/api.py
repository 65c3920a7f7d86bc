from apps.records.rest.routing import route
from apps.records.rest.serializers import RecordSerializer
from apps.records.rest.viewset import RecordViewSet
from frame.site.models import Area


class AreaSerializer(RecordSerializer):
    class Meta:
        model = Area
        fields = ["code", "name", "within", "is_active"]


@route("areas")
class AreaViewSet(RecordViewSet):
    serializer_class = AreaSerializer
