"""Whether the system is doing its work."""
