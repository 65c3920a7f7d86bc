from apps.reviews.models import ProductReview
from frame.api.routing import route
from frame.api.serializers import RecordSerializer
from frame.api.viewset import RecordViewSet


class ProductReviewSerializer(RecordSerializer):
    class Meta:
        model = ProductReview
        fields = ["number", "product", "first_day", "last_day", "status", "authors", *ProductReview.SECTIONS]


@route("product-reviews")
class ProductReviewViewSet(RecordViewSet):
    serializer_class = ProductReviewSerializer
