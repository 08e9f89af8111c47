"""HTTP clients for Wikidata and Wikipedia."""
