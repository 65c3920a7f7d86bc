from apps.capa.models import Advisor
from apps.capa.services.suggestions import suggest_for_open_cases
from apps.capa.services.training import training
from apps.plugins.steps import register_subject
from apps.plugins.subjects import SubjectType

register_subject(SubjectType(Advisor, ("advisor",), training, on_approved=suggest_for_open_cases))
