"""Read and write operations on an open workspace."""
