from apps.products.models.batch import Batch, Consumption, Hold
from apps.products.models.product import Characteristic, Product
from apps.products.models.specification import Limit, Specification, Stage

__all__ = ["Batch", "Characteristic", "Consumption", "Hold", "Limit", "Product", "Specification", "Stage"]
