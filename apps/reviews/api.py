from apps.records.rest.routing import route
from apps.records.rest.serializers import RecordSerializer
from apps.records.rest.viewset import RecordViewSet
from apps.reviews.dashboard import api  # noqa: F401 - it registers its own routes
from apps.reviews.models import ProductReview


class ProductReviewSerializer(RecordSerializer):
    class Meta:
        model = ProductReview
        fields = ["number", "product", "first_day", "last_day", "status", "authors", *ProductReview.SECTIONS]


@route("product-reviews")
class ProductReviewViewSet(RecordViewSet):
    serializer_class = ProductReviewSerializer
