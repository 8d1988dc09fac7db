"""From recordings of rows to a count and size report."""
