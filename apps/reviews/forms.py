from django.utils.translation import gettext_lazy as _

from apps.reviews.document import past_year
from apps.reviews.models import ProductReview
from frame.records.forms import StepForm, text_area


class NewReviewForm(StepForm):
    model = ProductReview
    model_fields = ["product", "first_day", "last_day"]
    reason = text_area(
        _("Why another review"),
        required=False,
        help_text=_("Needed only if one already covers some of these days."),
    )

    def prepare(self) -> None:
        self.initial = past_year() | dict(self.initial)


class SectionsForm(StepForm):
    model = ProductReview
    model_fields = list(ProductReview.SECTIONS)
