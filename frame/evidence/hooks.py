from frame.evidence.workflow import evidence_steps
from frame.registry import register

register(*evidence_steps())
