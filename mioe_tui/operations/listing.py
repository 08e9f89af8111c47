"""Listings of stored studies and modulations that tolerate damaged entries."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from mioe_engine.core.types import Row
from mioe_ontologies.errors import InputError


@dataclass(frozen=True)
class Listing:
    rows: list[Row]
    errors: list[InputError]
    """One error per directory that could not be read."""


def build_listing(directories: Iterable[Path], read_summary: Callable[[Path], Row]) -> Listing:
    """Call `read_summary` on each of `directories`. An unreadable directory does not hide the others."""
    listing = Listing([], [])
    for directory in directories:
        try:
            listing.rows.append(read_summary(directory))
        except InputError as error:
            listing.errors.append(error)
    return listing
