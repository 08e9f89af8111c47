"""Parses the version markers in a table's path, as in `v2/facts.csv` and `facts_final.xlsx`."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from mioe_ontologies.common.bounded_io import strip_compression_suffix

_MARKER = r"""
    (?P<earlier>old|older|previous|prev|backups?|bak|archived?|draft|orig|original|raw)
    | (?P<later>new|newer|final|latest|current|updated?|fixed|corrected|revised|edited|clean|cleaned)
    | (?:v|ver|version|rev|revision)[ ._-]?\d+(?:[._]\d+)*[a-z]?
    | (?:19|20)\d\d[._-]?[01]\d[._-]?[0-3]\d(?:[ t_-]\d\d[.:-]?\d\d(?:[.:-]?\d\d)?)?
    | copy(?:[ ]\d+)?
"""
_TRAILING_MARKER = re.compile(rf"(?:^|[ ._(-]+)(?:{_MARKER})\d?\)?$|[ ]?\(\d{{1,2}}\)$", re.VERBOSE)
_LEADING_MARKER = re.compile(r"(?:copy of|v\d+|(?:19|20)\d\d-?[01]\d-?[0-3]\d)[ ._-]+")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z]|(?<!re)v\d+$)")
_WORD = re.compile(r"[^\s\d._()-]+|\d+")
_YEAR = re.compile(r"\d{4,}")


@dataclass(frozen=True, slots=True)
class VersionedName:
    stem: str
    """The file name without its suffixes."""
    base_words: tuple[str, ...]
    """The words of `stem` without version markers."""
    base_directory: tuple[str, ...]
    """The components of the directory without version markers."""
    rank: tuple[int, tuple[int, ...]]
    """Orders the versions of one table: `old` and `draft` come first, then numbers and dates, then `final`."""

    def is_similar_to(self, other: VersionedName) -> bool:
        """Return whether one name extends the other, as `facts2` does `facts`, or they differ only in a year."""
        shorter, longer = sorted((self.base_words, other.base_words), key=len)
        if len(shorter) < len(longer):
            return shorter in (longer[: len(shorter)], longer[-len(shorter) :])
        return shorter != longer and _remove_years(shorter) == _remove_years(longer)

    def has_similar_directory(self, other: VersionedName) -> bool:
        """Return whether the directories differ at most in version markers and years."""
        return _remove_years(self.base_directory) == _remove_years(other.base_directory)


@lru_cache(maxsize=1 << 16)
def parse_versioned_name(path: Path) -> VersionedName:
    stem = strip_compression_suffix(path).stem
    markers: list[re.Match[str]] = []
    *directories, base_stem = [_strip_markers(name, markers) for name in (*path.parent.parts, stem)]
    direction = sum({"earlier": -1, "later": 1}.get(marker.lastgroup or "", 0) for marker in markers)
    numbers = tuple(int(digits) for marker in markers for digits in re.findall(r"\d+", marker[0]))
    return VersionedName(
        stem, tuple(_WORD.findall(base_stem)), tuple(filter(None, directories)), (direction, numbers)
    )


def _strip_markers(name: str, markers: list[re.Match[str]]) -> str:
    """Return `name` in lower case without its version markers, and append those to `markers`."""
    name, start_index = _CAMEL_CASE_BOUNDARY.sub(" ", name).casefold(), len(markers)
    while marker := _TRAILING_MARKER.search(name) or _LEADING_MARKER.match(name):
        markers.insert(start_index, marker)
        name = name[: marker.start()] + name[marker.end() :]
    return name


def _remove_years(words: tuple[str, ...]) -> list[str]:
    return [remainder for word in words if (remainder := _YEAR.sub("", word))]
