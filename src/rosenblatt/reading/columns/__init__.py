"""A chunk's cells → the kind of each column, and its rows as arrays."""
