from frame.accounts import workflow
from frame.registry import register

register(workflow.ACCOUNTS, workflow.TOKENS, workflow.FAILED_LOGINS)
