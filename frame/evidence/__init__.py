"""Comments and attachments, on any record."""
