from frame.imports.workflow import IMPORTS, MAPPINGS
from frame.registry import register

register(IMPORTS, MAPPINGS)
