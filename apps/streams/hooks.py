from apps.streams import documents
from frame.registry import register

register(*documents.SECTIONS)
