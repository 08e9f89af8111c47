"""Task executors: in this process, or on a Ray cluster."""
