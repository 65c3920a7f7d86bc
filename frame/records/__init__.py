"""The bases of every table, the frame's own tables, and the transaction and signature around every write."""
