from apps.changes.models import Answer, Approval, Change, Item, Question, Task
from qms import sdk


class ChangeAnswerSerializer(sdk.RecordSerializer):
    class Meta:
        model = Answer
        fields = ["question", "is_affected", "note"]


class ApprovalSerializer(sdk.RecordSerializer):
    class Meta:
        model = Approval
        fields = ["function", "signed_by"]


class ItemSerializer(sdk.RecordSerializer):
    class Meta:
        model = Item
        fields = ["id", "name"]


class ControlledChangeSerializer(sdk.RecordSerializer):
    answers = ChangeAnswerSerializer(many=True, read_only=True)
    approvals = ApprovalSerializer(many=True, read_only=True)
    items = ItemSerializer(many=True, read_only=True)

    class Meta:
        model = Change
        fields = [
            *(field.name for field in (*Change._meta.concrete_fields, *Change._meta.many_to_many)),
            "answers",
            "approvals",
            "items",
        ]


@sdk.route("changes")
class ChangeViewSet(sdk.RecordViewSet):
    serializer_class = ControlledChangeSerializer


sdk.serve("change-tasks", Task)
sdk.serve("change-questions", Question)
