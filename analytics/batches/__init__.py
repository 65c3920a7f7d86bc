"""Charts for a process that runs in batches."""
