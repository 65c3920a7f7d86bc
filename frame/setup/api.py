from frame.api.routing import route
from frame.api.serializers import RecordSerializer
from frame.api.viewset import RecordViewSet
from frame.site.models import Area


class AreaSerializer(RecordSerializer):
    class Meta:
        model = Area
        fields = ["code", "name", "within", "is_active"]


@route("areas")
class AreaViewSet(RecordViewSet):
    serializer_class = AreaSerializer
