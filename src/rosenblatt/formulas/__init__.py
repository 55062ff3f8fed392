"""Formulas: one that the user gives, and the search for one."""
