"""The search for the simplest formula that the data supports. docs/formulas.md has the method."""
