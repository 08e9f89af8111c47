"""The catalogue: classes, attributes, templates and starter facts, stored as Turtle."""

from mioe_ontologies.catalogue.loader import BUNDLED, load_catalogue

__all__ = ["BUNDLED", "load_catalogue"]
