"""Linear and quadratic discriminants that grade inspection cards, and the design of checklist cards."""
