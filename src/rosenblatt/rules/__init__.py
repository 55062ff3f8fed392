"""Learning rules, compiled: arrays in, arrays out. Nothing here checks its input."""
