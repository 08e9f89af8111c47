"""The column titles that have a role in a fact table."""

from collections.abc import Sequence

COLUMN_NAMES_BY_ROLE = {
    "subject": ("subject", "entity", "name"),
    "class": ("class", "class name", "type", "category"),
    "axiom": ("axiom",),
    "qid": ("qid", "wikidata"),
    "wikipedia": ("wikipedia",),
    "reference": ("reference",),
    "attribute": ("attribute", "property", "relation"),
    "value": ("value", "values"),
}
"""Accepted column names for each role, in order of precedence."""

ROLE_BY_COLUMN_NAME = {name: role for role, names in COLUMN_NAMES_BY_ROLE.items() for name in names}


def normalize_titles(titles: Sequence[str]) -> list[str]:
    return [" ".join(title.replace("_", " ").split()).strip("#*: ").lower() for title in titles]
