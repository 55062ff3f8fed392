"""All the rows of a table: counted, kept in memory or on disk, and encoded as features."""
