"""What the rows say of any formula: its best numbers, their standard errors, and a verdict."""
