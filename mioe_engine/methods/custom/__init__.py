"""Loading, validation and hashing of user-defined methods."""
