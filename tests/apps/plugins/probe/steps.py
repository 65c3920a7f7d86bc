from apps.plugins.steps import register_subject
from tests.apps.plugins.probe.subject import PRODUCTS

register_subject(PRODUCTS)
