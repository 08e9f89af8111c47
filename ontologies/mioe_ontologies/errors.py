"""Exception types for invalid user input, and spelling suggestions for their messages."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """Invalid user input. The message names the file or parameter, its value, the cause and the remedy."""


class ConfigError(InputError):
    """An invalid configuration key or value, from a study file, a flag or a keyword argument."""


class NotFoundError(InputError):
    """A name or ID that matches no workspace, study, modulation, trial, class or other record."""


class FormatVersionError(InputError):
    """A stored file whose format version is newer than this release supports."""


def suggest_name(name: str, valid_names: Iterable[str]) -> str:
    """Return "Did you mean ...?" with the closest of `valid_names`, ignoring case, or "" if none is close."""
    names_by_key = {valid_name.casefold(): valid_name for valid_name in sorted(valid_names)}
    close_matches = get_close_matches(name.casefold(), names_by_key, n=1)
    return f"Did you mean {names_by_key[close_matches[0]]!r}?" if close_matches else ""
