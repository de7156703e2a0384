"""Turn raw records into labels: JSON lines, tables and search logs."""
