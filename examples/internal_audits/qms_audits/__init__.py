"""Internal audits and their findings, as an app of the QMS."""
