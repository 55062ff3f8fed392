"""For a target of numbers: choose among formulas, and describe the chosen one."""
