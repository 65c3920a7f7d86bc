"""Records that were signed under an earlier version and break a rule that came later. QA reviews each."""
