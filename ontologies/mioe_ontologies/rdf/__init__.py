"""Parsing of external ontologies to triples, and extraction of their class hierarchy."""
