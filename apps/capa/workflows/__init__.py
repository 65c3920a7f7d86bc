"""The steps of each record type: who takes them, from where to where, and what they need."""
