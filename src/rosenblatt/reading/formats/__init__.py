"""How numbers, times and dates are written. Each format is a row in a table of patterns."""
