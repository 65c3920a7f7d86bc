"""The pages and steps with which a site makes the system its own."""
