"""Samples that are no release test. An app declares a kind of them, and the laboratory does the rest."""
