"""Answer for the rows of a new table, score the answers and write them."""
