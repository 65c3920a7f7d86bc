"""The audit trail: its triggers, its hash chain, its pages and its verification."""
