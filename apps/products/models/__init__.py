from apps.products.models.batch import Batch, Consumption, Hold
from apps.products.models.product import Characteristic, Product
from apps.products.models.specification import Limit, Specification, Stage
from apps.products.models.summary import ProcessSummary
from apps.products.models.trail_review import TrailReview

__all__ = [
    "Batch",
    "Characteristic",
    "Consumption",
    "Hold",
    "Limit",
    "ProcessSummary",
    "Product",
    "Specification",
    "Stage",
    "TrailReview",
]
