from apps.management_review.models import Decision, ManagementReview
from frame.api.routing import serve

serve("management-reviews", ManagementReview)
serve("management-decisions", Decision)
