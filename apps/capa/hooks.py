from apps.capa.documents.declared import DOCUMENTS
from frame.registry import register

register(*DOCUMENTS)
