from frame.registry import register
from frame.workflow.steps import AfterStep
from frame.workflow.workflows import announce_move

register(AfterStep(announce_move))
