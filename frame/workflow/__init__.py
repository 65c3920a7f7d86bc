"""Steps, their conditions, queues and workflows."""
