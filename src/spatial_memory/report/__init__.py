"""report.html and its tables, from a folder's records alone."""
