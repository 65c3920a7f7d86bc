"""The home page and the daily digest: what waits for a person."""
