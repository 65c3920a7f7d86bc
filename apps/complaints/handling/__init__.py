"""A complaint, from its intake to the reply."""
