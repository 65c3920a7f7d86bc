"""The textbook control charts for one variable, and process capability."""
