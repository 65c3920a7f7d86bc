"""The documents that record types declare: their downloads, and the copies that were issued."""
