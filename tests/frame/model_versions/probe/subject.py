import numpy as np

from analytics.contract import Figure, LabelledCards, Report
from apps.products.models import Product
from frame.model_versions.subjects import SubjectType, Training


def training(product, run):
    """Sixty cards: good ones have an assay near 100, and bad ones near 90."""
    values = np.random.default_rng(0).normal(size=(60, 2)) + [[100, 5], [90, 5]] * 30
    cards = LabelledCards(["assay", "water"], values, ["good", "bad"] * 30, "good")

    def more_report(model):
        figures = [Figure(name="Products known", value=Product.objects.count())]
        return Report(summary=f"Checked as {model.key}.", figures=figures)

    settings = {"inputs": cards.features, **run.options}
    return Training(cards, "60 cards", {Product: [9, 1, 2, 3, 7, 2, 10]}, settings, more_report)


PRODUCTS = SubjectType(Product, ("classifier", "selector"), training)
