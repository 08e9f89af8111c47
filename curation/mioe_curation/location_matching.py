"""Containment between locations, from the sources' own data and from addresses."""

from collections.abc import Iterable
from dataclasses import replace

from mioe_curation.name_matching import (
    are_names_comparable,
    compute_qualifier_keys,
    have_common_title,
    match_names,
    split_generic_terms,
    split_name,
)
from mioe_ontologies.model import Value

_MAX_ADDRESS_PARTS = 8


def list_containers(value: Value, parse_address: bool) -> tuple[Value, ...]:
    """Return the containers of `value`. With `parse_address`, "Ulm, Württemberg" is also in Württemberg."""
    if not parse_address:
        return value.containers
    addresses = [split_name(name)[1:][-_MAX_ADDRESS_PARTS:] for name in (value.text, value.link) if name]
    texts = dict.fromkeys(", ".join(parts[start:]) for parts in addresses for start in range(len(parts)))
    return (*value.containers, *map(Value, texts))


def match_any_location(locations: Iterable[Value], value: Value) -> bool | None:
    """Return whether one of the containers or sublocations in `locations` is `value`, or None if one may be."""
    results = {_match_location(location, value) for location in locations}
    return True if True in results else None if None in results else False


def has_sibling_sublocation(value: Value, other: Value) -> bool:
    """Return whether a sublocation of `value` is a different division of the same kind as `other`, such as a county."""
    terms = split_generic_terms(other.link or other.text)[1]
    siblings = [
        location
        for location in value.sublocations
        if terms and split_generic_terms(location.link or location.text)[1] == terms
    ]
    return bool(siblings) and match_any_location(value.sublocations, other) is False


def _match_location(location: Value, value: Value) -> bool | None:
    """Match more strictly than `match_names`, because a town often has the name or the alias of a state."""
    if location.qid and value.qid:
        return location.qid == value.qid
    if location.link and value.link:
        if have_common_title(location, value):
            return True
        location, value = Value(location.link), Value(value.link)
    elif match_names(replace(location, aliases=()), replace(value, aliases=())):
        # The "Washington" in "Seattle, Washington" is not "Washington, D.C.".
        is_bare_name = not (location.qid or location.link or compute_qualifier_keys(location))
        return None if is_bare_name and compute_qualifier_keys(value) else True
    if not are_names_comparable(location, value) or match_names(location, value) is False:
        return False
    # An address is similar to each location in it, but a common county does not make two towns equal.
    first_parts = (Value(name.text.partition(", ")[0], name.aliases) for name in (location, value))
    return False if match_names(*first_parts) is False else None
