"""Rules that came after 0.1.0, for the product reviews that were approved under it."""

from collections.abc import Iterator

from django.utils.translation import gettext_lazy as _

from apps.reviews.gathering import figures_of
from apps.reviews.models import ProductReview
from frame.rechecks.rules import Recheck


def _left_out(review: ProductReview) -> Iterator[str]:
    rows = {figure.key: figure.rows for figure in figures_of(review.covered)}
    left_out = [
        (
            _("It did not list %(count)d out-of-specification results in imported history."),
            rows["uninvestigated"],
        ),
        (_("It did not say that %(count)d results were not judged."), rows["unjudged"]),
        (
            _("Its charts and capability left out %(count)d results that are bounds, such as >3000."),
            rows["results"].filter(text__regex="^[>≥]"),
        ),
    ]
    for words, results in left_out:
        if count := results.count():
            yield words % {"count": count}


COMPLETE = Recheck(
    "product_review.complete",
    _("A product quality review lists every failure, and says what was not judged."),
    ProductReview,
    lambda: ProductReview.objects.filter(status=ProductReview.Status.APPROVED),
    _left_out,
)
