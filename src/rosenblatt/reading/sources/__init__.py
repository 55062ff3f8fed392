"""Files and frames → chunks of cells in DuckDB."""
