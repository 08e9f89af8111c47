"""Decides whether a table file is a new source, or a version or a copy of an existing one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from itertools import chain, count
from os.path import exists
from pathlib import Path
from typing import Literal, NamedTuple

from mioe_curation.importing.table_overlap import Overlap
from mioe_curation.importing.version_names import VersionedName, parse_versioned_name
from mioe_curation.sources.tables.claims import TableOptions
from mioe_curation.sources.tables.reader import Table
from mioe_db.queries import table_sources
from mioe_db.sql import Connection
from mioe_ontologies.errors import InputError

SOURCE_PREFIX = "table:"

SourceStatus = Literal["new", "version", "unchanged", "copy", "outdated"]
"""A new source; a new version; the current version, at its own path or at another; or a superseded version."""

_Relation = Literal["version", "ambiguous", "independent"]


class AmbiguousSourceError(InputError):
    """A table may be either a new version of a source or an independent source."""


@dataclass(frozen=True)
class TableFile:
    path: Path
    tables: list[Table]
    is_explicit: bool

    @cached_property
    def resolved_path(self) -> Path:
        return self.path.resolve()

    @property
    def name(self) -> VersionedName:
        return parse_versioned_name(self.resolved_path)

    @cached_property
    def digest(self) -> str:
        """The hash of the cells. Workspaces store it, so it must not change between releases."""
        digest = sha256()
        for table in self.tables:
            for cells in (table.header, *(cells for _, cells in table.rows)):
                digest.update("\t".join(cells).encode() + b"\n")
        return digest.hexdigest()


class Version(NamedTuple):
    source: str
    digest: str
    path: Path | None
    """None if an earlier release imported this version."""
    position: int

    @property
    def name(self) -> VersionedName:
        return parse_versioned_name(self.path or Path(f"{self.source.removeprefix(SOURCE_PREFIX)}.csv"))

    @property
    def is_file_missing(self) -> bool:
        return self.path is not None and not exists(self.path)  # noqa: PTH110 (it never raises)

    def describe(self) -> str:
        return f"{self.source} ({self.path})" if self.path else self.source


class Identity(NamedTuple):
    source: str
    status: SourceStatus


def read_versions(connection: Connection) -> list[Version]:
    return [
        Version(source, digest, Path(path) if path else None, position)
        for source, digest, path, position in table_sources.list_versions(connection)
    ]


def sort_by_version(files: Iterable[TableFile]) -> list[TableFile]:
    """Return `files` in their order, except that the possible versions of one table are adjacent, oldest first."""
    groups = defaultdict(list)
    for file in files:
        groups[file.name.base_words].append(file)
    return [
        file
        for group in groups.values()
        for file in sorted(
            group, key=lambda file: (file.name.rank, file.name.base_directory, file.path.stat().st_mtime)
        )
    ]


class SourceRegistry:
    """The versions of all table sources, including those of the running import."""

    def __init__(self, connection: Connection, files: Sequence[TableFile], options: TableOptions) -> None:
        self._connection, self._options = connection, options
        self._paths = {file.resolved_path for file in files}
        self._directories_by_stem = defaultdict(set)
        for file in files:
            self._directories_by_stem[file.name.stem].add(file.name.base_directory)
        self.current_versions: dict[str, Version] = {}
        self._versions_by_path: dict[Path | None, Version] = {}
        self._versions_by_digest: dict[str, Version] = {}
        self._last_position = 0
        for version in read_versions(connection):
            self._index_version(version)
        if options.source is not None and len(files) != 1:
            raise InputError(
                f"--source names one table, but the import has {len(files)}. Import that table by itself."
            )

    def _index_version(self, version: Version) -> None:
        self.current_versions[version.source] = version
        self._versions_by_path[version.path] = self._versions_by_digest[version.digest] = version
        self._last_position = version.position

    def register_file(self, file: TableFile, identity: Identity) -> None:
        """Make `file` the current version of its source. A copy becomes current only if the original has moved."""
        current = self.current_versions.get(identity.source)
        if current and current.path and current.digest == file.digest:
            is_moved = current.path != file.resolved_path and current.is_file_missing
            if not is_moved and (identity.status == "unchanged" or self._options.source is None):
                return
        version = Version(identity.source, file.digest, file.resolved_path, self._last_position + 1)
        table_sources.insert_versions(self._connection, [(*version[:2], str(version.path), version.position)])
        self._index_version(version)

    def identify_known_file(self, file: TableFile) -> Identity | None:
        """Identify `file` by the `source` option, its path or its digest. Return None if it needs a comparison."""
        by_digest = self._versions_by_digest.get(file.digest)
        if self._options.source is not None:
            return self._identify_named_file(file, self._options.source, by_digest)
        if by_path := self._versions_by_path.get(file.resolved_path):
            current = self.current_versions[by_path.source]
            if current.path == file.resolved_path or current.digest == file.digest:
                return self._identify_version(file, current)
            if by_path.digest == file.digest:
                return Identity(current.source, "outdated")
            return self._identify_ranked_version(file, current)
        if by_digest is None:
            return None
        current = self.current_versions[by_digest.source]
        # Earlier releases did not record which version is current.
        if current.digest == file.digest or current.path is None:
            return self._identify_version(file, current)
        return Identity(current.source, "outdated")

    def predict_source(self, file: TableFile) -> str:
        """Return the source that the name of `file` suggests, before its cells are compared."""
        versions = self._group_by_relation(file, {})["version"]
        return versions[0].source if versions else self._create_name(file)

    def identify_new_file(self, file: TableFile, overlaps: Mapping[str, Overlap]) -> Identity:
        """Identify a `file` whose path and digest are unknown. Raises `AmbiguousSourceError`."""
        relations = self._group_by_relation(file, overlaps)
        candidates = relations["version"] or relations["ambiguous"]
        if not candidates:
            return Identity(self._create_name(file), "new")
        if len(candidates) > 1:
            names = " or ".join(version.describe() for version in candidates[:3])
            raise AmbiguousSourceError(
                f"{file.path} may be a new version of {names}. Nothing was imported. Import it with "
                "--source NAME to replace that source, or with --new-source if it is independent of them."
            )
        if relations["version"]:
            return self._identify_ranked_version(file, candidates[0])
        if self._options.new_version:
            return Identity(candidates[0].source, "version")
        overlap = overlaps.get(candidates[0].source, Overlap())
        raise AmbiguousSourceError(
            f"{file.path} may be a new version of {candidates[0].describe()}: {overlap.containment:.0%} of the "
            "smaller table's cells are identical. Nothing was imported. Repeat the import with --new-version to "
            "replace that source, or with --new-source if the tables are independent and may verify each other."
        )

    def _identify_named_file(self, file: TableFile, name: str, by_digest: Version | None) -> Identity:
        source = SOURCE_PREFIX + name.strip().removeprefix(SOURCE_PREFIX)
        if source == SOURCE_PREFIX or not source.isprintable():
            raise InputError(f"--source is {name!r}. Specify a name of printable characters.")
        if current := self._find_source(source):
            return self._identify_version(file, current)
        if by_digest and self.current_versions[by_digest.source].digest == file.digest:
            raise InputError(
                f"{file.path} has the same cells as {by_digest.describe()}, and a copy cannot verify its "
                "original. Omit --source, or first remove that source with `mioe sources remove`."
            )
        return Identity(source, "new")

    def _identify_version(self, file: TableFile, current: Version) -> Identity:
        if current.digest != file.digest:
            return Identity(current.source, "version")
        return Identity(current.source, "unchanged" if current.path in (None, file.resolved_path) else "copy")

    def _identify_ranked_version(self, file: TableFile, current: Version) -> Identity:
        """Identify a version of `current.source`, which must not replace `current` if its name is of an older one."""
        is_older = (
            current.path is not None and not current.is_file_missing and file.name.rank < current.name.rank
        )
        if is_older and (current.path in self._paths or not file.is_explicit):
            return Identity(current.source, "outdated")
        if is_older and not self._options.new_version:
            raise AmbiguousSourceError(
                f"The name of {file.path} suggests that it is older than {current.describe()}. Nothing was "
                "imported. Repeat the import with --new-version to replace that source, or with --source NAME "
                "to import the table as an independent source."
            )
        return Identity(current.source, "version")

    def _group_by_relation(
        self, file: TableFile, overlaps: Mapping[str, Overlap]
    ) -> dict[_Relation, list[Version]]:
        relations: dict[_Relation, list[Version]] = defaultdict(list)
        for version in self.current_versions.values():
            if self._options.new_version is not False or self._is_version_in_import(file, version):
                relation = self._infer_relation(file, version, overlaps.get(version.source))
                relations[relation].append(version)
        # Earlier releases stored `facts` and `facts_v2` as two sources, and identified each by its stem.
        relations["version"] = [
            version
            for version in relations["version"]
            if not version.path and version.name.stem == file.name.stem
        ] or relations["version"]
        return relations

    def _is_version_in_import(self, file: TableFile, version: Version) -> bool:
        """Return whether `file` and `version` are both being imported, and differ only in version markers."""
        return version.path in self._paths and (file.name.base_words, file.name.base_directory) == (
            version.name.base_words,
            version.name.base_directory,
        )

    def _infer_relation(self, file: TableFile, version: Version, overlap: Overlap | None) -> _Relation:
        new, old = file.name, version.name
        has_same_base = new.base_words == old.base_words
        if has_same_base and _is_in_version_directory(new, old, is_path_known=version.path is not None):
            return "version"
        if overlap is None:
            return "independent"
        if has_same_base and new.stem.casefold() != old.stem.casefold():
            return "version" if overlap.subject_count and not overlap.has_changed_cells else "ambiguous"
        is_similar = overlap.containment >= 0.5
        if is_similar and version.is_file_missing:
            is_moved = has_same_base and overlap.containment > 0.5
            is_renamed = new.base_directory == old.base_directory and overlap.is_near_copy
            return "version" if is_moved or is_renamed else "ambiguous"
        if has_same_base:
            # Files of one name that are imported together usually come from different authors.
            has_similar_name = version.path not in self._paths or new.has_similar_directory(old)
        else:
            has_similar_name = new.is_similar_to(old)
        return "ambiguous" if overlap.is_near_copy or (is_similar and has_similar_name) else "independent"

    def _find_source(self, source: str) -> Version | None:
        """Return the current version of `source`. Case is ignored, as it is by filters and decisions."""
        return self.current_versions.get(source) or next(
            (version for name, version in self.current_versions.items() if name.lower() == source.lower()),
            None,
        )

    def _create_name(self, file: TableFile) -> str:
        stem = file.name.stem
        qualified_stem = f"{file.resolved_path.parent.name}/{stem}"
        names = chain(
            [stem] if len(self._directories_by_stem[stem]) == 1 else [],
            [qualified_stem],
            (f"{qualified_stem}-{number}" for number in count(2)),
        )
        return next(SOURCE_PREFIX + name for name in names if not self._find_source(SOURCE_PREFIX + name))


def _is_in_version_directory(new: VersionedName, old: VersionedName, *, is_path_known: bool) -> bool:
    """Return whether the directory of `new` is one in which a file with the base name of `old` is its version."""
    if not is_path_known:  # The source's name has at most the last component of its directory.
        return not old.base_directory or new.base_directory[-1:] == old.base_directory
    is_ancestor = old.base_directory[: len(new.base_directory)] == new.base_directory
    return new.base_directory == old.base_directory or (
        is_ancestor and new.stem.casefold() != old.stem.casefold()
    )
