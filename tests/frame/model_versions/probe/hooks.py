from frame.model_versions.steps import register_subject
from tests.frame.model_versions.probe.subject import PRODUCTS

register_subject(PRODUCTS)
