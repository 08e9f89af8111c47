"""Ontologies as RDF, the bundled catalogue, and the dataset file format."""
