from apps.streams import documents
from apps.streams.imports.kind import OBSERVATION_FILES
from frame.registry import register

register(*documents.SECTIONS)
register(OBSERVATION_FILES)
