"""Wikidata statements and their conversion to claims, shared by the sync and the offline import."""
