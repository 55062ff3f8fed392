"""scikit-learn classes: each validates, calls a rule and keeps the result."""
