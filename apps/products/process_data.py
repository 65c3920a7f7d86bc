"""Figures that sum up how each batch was made. The app that keeps process streams provides them to grading."""

from collections.abc import Collection

from apps.products.models import Product
from frame.registry import Hook

Figures = dict[int, dict[str, float]]
"""By batch id, then by key. What a batch has no data for is absent."""


class Source(Hook):
    def offered(self, product: Product) -> dict[str, str]:
        raise NotImplementedError

    def figures(self, batch_ids: Collection[int], keys: Collection[str]) -> Figures:
        raise NotImplementedError


def offered(product: Product) -> dict[str, str]:
    """Return the label of each figure that the product's batches may have, by a key such as `PRESS-1:speed:mean`."""
    return {key: label for source in Source.all() for key, label in source.offered(product).items()}


def figures(batch_ids: Collection[int], keys: Collection[str]) -> Figures:
    found: Figures = {pk: {} for pk in batch_ids}
    for source in Source.all():
        for pk, values in source.figures(batch_ids, keys).items():
            found[pk] |= values
    return found
