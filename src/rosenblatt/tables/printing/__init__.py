"""A report laid out as text, for the command, for `print` and for a notebook."""
