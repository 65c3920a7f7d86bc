"""Owners and due dates for any record type: reassigning, extensions, hand-over and reminders."""
