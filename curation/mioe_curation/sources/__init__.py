"""Readers that convert external sources to subjects and claims."""
