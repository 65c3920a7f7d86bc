"""Real-time contrasts with a lasso logistic regression."""
