"""The dataset directory format, which curation writes and the engine reads."""

import hashlib
import json
from collections.abc import Iterable
from io import BufferedReader, TextIOWrapper
from operator import not_
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from pydantic import BaseModel, Field, ValidationError

from mioe_ontologies.common.bounded_io import MEGABYTE, read_text
from mioe_ontologies.common.parser_limits import parse_json
from mioe_ontologies.errors import FormatVersionError, InputError
from mioe_ontologies.taxonomy import Ancestor, ClassProperty, DisjointClass

if TYPE_CHECKING:
    import pyarrow as pa

FORMAT_VERSION = 4
MANIFEST_FILENAME = "manifest.json"
MAX_MANIFEST_BYTES = 64 * MEGABYTE

Axiom = Literal["instance_of", "subclass_of"]
AXIOMS: tuple[Axiom, ...] = get_args(Axiom)

Split = Literal["train", "entity_val", "entity_test", "context_val", "context_test"]
SPLITS: tuple[Split, ...] = get_args(Split)

CONTEXT = "context"
"""The relation of a prompt that has no expected answer and is used only as an intervention source."""

SUBJECT_PLACEHOLDER = "{subject}"
"""Occurs exactly once in each template. All other characters, including braces, are literal."""


class DatasetClass(BaseModel):
    axiom: Axiom
    name: str
    labels: list[str]
    """The accepted answers for every subject of this class, the preferred one first."""
    overlaps: list[str] = []
    """Classes of the same axiom whose subjects are never paired with this one's."""
    narrower_labels: dict[str, list[str]] = Field(default={}, exclude_if=not_)
    """Maps each label that is true of only some subjects to those subjects.

    This field and the following ones are not serialized when empty, so that older formats keep their hashes.
    """
    is_topic: bool = Field(default=False, exclude_if=not_)
    """Whether the subjects are narrower topics, as in a thesaurus, rather than kinds of the class."""
    depth: int | None = Field(default=None, exclude_if=lambda depth: depth is None)
    """This field and the following ones are those of `Taxonomy`. None before format 3."""
    ancestors: tuple[Ancestor, ...] = Field(default=(), exclude_if=not_)
    disjoint_with: tuple[DisjointClass, ...] = Field(default=(), exclude_if=not_)
    properties: tuple[ClassProperty, ...] = Field(default=(), exclude_if=not_)

    def list_all_labels(self) -> list[str]:
        """Return every label that identifies this class, including the narrower ones."""
        return [*self.labels, *self.narrower_labels]

    def list_subject_labels(self, subject: str | None) -> list[str]:
        """Return the labels that are true of `subject`. None gives those that are true of every subject."""
        return self.labels + [label for label, names in self.narrower_labels.items() if subject in names]


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    hash: str
    """The identity of the data. Empty for a handwritten dataset, which is then not verified.

    From format 4, an export has the hash of its `CompactDataset`. Before, this is `compute_content_hash`.
    """
    checksum: str = Field(default="", exclude_if=not_)
    """The result of `compute_checksum`. Set in an export from format 4."""
    classes: list[DatasetClass]
    rows: dict[Split, int]
    provenance: dict[str, int] = {}
    """Fact count by status."""
    licences: dict[str, str] = {}
    """The licence and credit of each source."""
    files: dict[str, str] = {}
    """The SHA-256 of each exported file, by name. Empty in format 1."""


def get_split_path(directory: Path, split: Split) -> Path:
    return directory / f"{split}.jsonl"


def _open_file(path: Path) -> BufferedReader:
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}. Export the dataset again.") from error


def compute_content_hash(directory: Path, classes: list[DatasetClass]) -> str:
    """Return the SHA-256 of everything that can affect a score: `classes` and the split files in `directory`."""
    return combine_hashes(classes, [hash_file(get_split_path(directory, split)) for split in SPLITS])


def combine_hashes(classes: list[DatasetClass], split_hashes: Iterable[str]) -> str:
    """Return the content hash of `classes` and of split files that have the SHA-256 `split_hashes`."""
    digest = hashlib.sha256()
    for dataset_class in classes:
        digest.update(dataset_class.model_dump_json().encode())
    digest.update(bytes.fromhex("".join(split_hashes)))
    return digest.hexdigest()


def compute_checksum(dataset_hash: str, content_hash: str) -> str:
    """Return a SHA-256 that ties the identity `dataset_hash` to the files that have `content_hash`."""
    return hashlib.sha256(f"{dataset_hash} {content_hash}".encode()).hexdigest()


def hash_file(path: Path) -> str:
    with _open_file(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_normalized_split(path: Path) -> str:
    """Return the SHA-256 of the split at `path` as UTF-8 with LF line endings and no blank lines.

    This is its hash at export, if Git or an editor has since changed only its encoding.
    """
    digest = hashlib.sha256()
    with _open_file(path) as file:
        for line in TextIOWrapper(file, json.detect_encoding(file.peek(4)), errors="replace"):
            if line != "\n":
                digest.update(line.removesuffix("\n").encode() + b"\n")
    return digest.hexdigest()


def verify_dataset(directory: Path, manifest: Manifest) -> str:
    """Return the hash of the export in `directory`. Raise `InputError` if it differs from `manifest`."""

    def is_expected(content_hash: str) -> bool:
        return manifest.hash == content_hash or manifest.checksum == compute_checksum(
            manifest.hash, content_hash
        )

    content_hash = compute_content_hash(directory, manifest.classes)
    if not manifest.hash or is_expected(content_hash):
        return manifest.hash or content_hash
    paths = [get_split_path(directory, split) for split in SPLITS]
    hashes = {path.name: hash_normalized_split(path) for path in paths}
    if is_expected(combine_hashes(manifest.classes, hashes.values())):
        return manifest.hash
    edited_names = [name for name in hashes if manifest.files.get(name, hashes[name]) != hashes[name]]
    raise InputError(
        f"The dataset {directory} differs from its {MANIFEST_FILENAME}: "
        f"{', '.join(edited_names) or 'a split or the list of classes'} changed after the export. Delete the "
        f'directory and export it again, or set "hash" to "" in {MANIFEST_FILENAME} to use the edited dataset.'
    )


def write_manifest(directory: Path, manifest: Manifest) -> None:
    (directory / MANIFEST_FILENAME).write_bytes(manifest.model_dump_json(indent=2).encode() + b"\n")


def read_manifest(directory: Path) -> Manifest:
    path = directory / MANIFEST_FILENAME
    if not path.is_file():
        raise InputError(
            f"{directory} is not a dataset: it has no {MANIFEST_FILENAME}. Create one with `mioe export`."
        )
    try:
        document = parse_json(read_text(path, MAX_MANIFEST_BYTES))
        # Check the version before validation, because a newer format may have different keys.
        match document:
            case {"format_version": int(version)} if version > FORMAT_VERSION:
                raise FormatVersionError(
                    f"{path} has format_version {version}, from a newer mioe; this release supports up to "
                    f"{FORMAT_VERSION}. Upgrade mioe."
                )
        return Manifest.model_validate(document)
    except ValueError as error:
        cause = str(error)
        if isinstance(error, ValidationError):
            first_error = error.errors()[0]
            cause = " ".join([*map(str, first_error["loc"]), first_error["msg"].lower()])
        raise InputError(f"{path} is not a dataset manifest: {cause}. Export it again.") from error


def read_split(directory: Path, split: Split) -> "pa.Table":  # noqa: UP037 (keeps inspect.signature working)
    # Imported lazily: pyarrow is slow to import, and most commands read no rows.
    import pyarrow as pa
    import pyarrow.json

    string_type, string_list_type = pa.string(), pa.list_(pa.string())
    schema = pa.schema(
        {
            "axiom": string_type,
            "subject": string_type,
            "classes": string_list_type,
            "relation": string_type,
            "template": string_type,
            "prompt": string_type,
            "span": pa.list_(pa.int64()),
            "answers": string_list_type,
            "provenance": pa.struct({"status": string_type, "sources": string_list_type}),
        }
    )
    path = get_split_path(directory, split)
    options = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
    try:
        with _open_file(path) as file:
            if not (prefix := file.peek(4)):
                return schema.empty_table()
            stream = pa.transcoding_input_stream(pa.OSFile(str(path)), json.detect_encoding(prefix), "utf-8")
        with stream:
            table = pyarrow.json.read_json(stream, parse_options=options)
        table.validate(full=True)  # Some pyarrow versions accept invalid UTF-8 while parsing.
        return table
    except (OSError, ValueError, pa.ArrowException) as error:
        cause = "a row holds more than 1 MB" if "straddl" in str(error) else error
        raise InputError(f"{path} cannot be read: {cause}. Export the dataset again.") from error
