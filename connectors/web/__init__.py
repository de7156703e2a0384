"""Read-only views of a snapshot: metrics, HTTP and the report."""
