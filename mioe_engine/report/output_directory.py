"""The report's output directory. It is written atomically, and replaces only an unmodified report."""

from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

from pydantic import BaseModel, ValidationError

from mioe_ontologies.common.atomic_write import write_directory_atomically
from mioe_ontologies.errors import InputError

_MANIFEST_FILENAME = "report.json"

_LATEX_OUTPUT_SUFFIXES = ("aux", "log", "pdf", "out", "fls", "fdb_latexmk", "synctex.gz")
_GENERATED_FILENAMES = {_MANIFEST_FILENAME, *(f"report.{suffix}" for suffix in _LATEX_OUTPUT_SUFFIXES)}
"""Files that the manifest does not list and that may be deleted: the manifest, and the output of compiling LaTeX."""


class _Manifest(BaseModel):
    mioe_report: dict[str, str]
    """The SHA-256 digest of each file, by relative path."""


def check_replaceable(output_directory: Path) -> None:
    """Raise `InputError` unless `output_directory` is absent, empty or an unmodified report."""
    output_directory = output_directory.resolve()
    if not output_directory.exists():
        return
    if not output_directory.is_dir():
        raise InputError(f"The output directory {output_directory} is a file. Choose another path.")
    if Path.cwd().is_relative_to(output_directory):
        raise InputError(
            f"The output directory {output_directory} is or contains the working directory, which the report "
            "would replace. Choose a new directory."
        )
    digests = _read_digests(output_directory)
    report_directories = {(output_directory / name).parent for name in digests}
    for path in output_directory.rglob("*"):
        name = path.relative_to(output_directory).as_posix()
        if (
            path in report_directories
            or path.name == ".DS_Store"
            or (digests and name in _GENERATED_FILENAMES)
        ):
            continue
        if name not in digests or not path.is_file():
            problem = "is not part of a report"
        elif sha256(path.read_bytes()).hexdigest() != digests[name]:
            problem = "has been edited"
        else:
            continue
        raise InputError(
            f"The output directory {output_directory} was not replaced: it contains {name}, which {problem}. "
            "Move that file, or choose a new directory."
        )


def write_files(output_directory: Path, files: Mapping[str, bytes]) -> None:
    """Replace `output_directory` with `files` and their manifest."""
    manifest = _Manifest(mioe_report={name: sha256(content).hexdigest() for name, content in files.items()})
    with write_directory_atomically(output_directory, replace=True) as temporary_directory:
        for name, content in {
            **files,
            _MANIFEST_FILENAME: manifest.model_dump_json(indent=1).encode(),
        }.items():
            (temporary_directory / name).parent.mkdir(exist_ok=True)
            (temporary_directory / name).write_bytes(content)
        check_replaceable(output_directory)


def _read_digests(output_directory: Path) -> dict[str, str]:
    """Return the digests in the manifest, or an empty dict if there is no valid manifest."""
    try:
        return _Manifest.model_validate_json((output_directory / _MANIFEST_FILENAME).read_bytes()).mioe_report
    except OSError, ValidationError:
        return {}
