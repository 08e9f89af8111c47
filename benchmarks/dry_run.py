"""Time `mioe run --dry-run` on the bundled catalogue and on ten times the catalogue, for one or more installations.

python benchmarks/dry_run.py [--mioe EXECUTABLE]... [--model NAME] [--repeats N] [--ravel DIRECTORY]

Each executable gets its own workspaces, built by the `python` beside it. Runs are interleaved after a warm-up, and
each starts with no frozen dataset. Ratios are relative to the first executable.
"""

import argparse
import json
import resource
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

COPY_COUNT = 10
WORKSPACE_NAMES = ("catalogue", "10x subjects", "10x classes")


def create_workspaces(directory: Path) -> None:
    """Create `WORKSPACE_NAMES` in `directory`. This uses only names that every release of mioe has."""
    from mioe_curation import Workspace
    from mioe_ontologies.catalogue import load_catalogue
    from mioe_ontologies.model import Catalogue

    def copy_records(records: list, *fields: str) -> list:
        """Return `records` and their copies, in which each of `fields` that is set ends in the copy's number."""
        return records + [
            replace(record, **{field: f"{name} {number}" for field, name in names.items()})
            for number in range(2, COPY_COUNT + 1)
            for record in records
            if (names := {field: getattr(record, field) for field in fields if getattr(record, field)})
        ]

    original = load_catalogue()
    more_subjects = replace(
        original,
        templates=copy_records(original.templates, "subject"),
        subjects=copy_records(original.subjects, "name"),
        claims=copy_records(original.claims, "subject"),
    )
    class_copies = copy_records([replace(item, iri=None, qid=None) for item in original.classes], "name")
    more_classes = Catalogue(
        original.classes + class_copies[len(original.classes) :],
        copy_records(original.attributes, "class_name"),
        copy_records(original.templates, "class_name", "subject"),
        copy_records(original.subjects, "class_name", "name"),
        copy_records(original.claims, "class_name", "subject"),
    )
    for name, catalogue in zip(WORKSPACE_NAMES, (original, more_subjects, more_classes), strict=True):
        Workspace.create_from_catalogue(directory / name, catalogue)


def count_bytes(directory: Path) -> int:
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file())


def time_command(*command: object) -> tuple[float, float, bytes]:
    """Run `command`, and return its wall seconds, its CPU seconds and its output."""
    start_time, start_usage = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start_time, sum(usage[:2]) - sum(start_usage[:2]), output


def time_dry_run(executable: Path, workspace: Path, model: str) -> tuple[float, float, float, int]:
    """Return the wall seconds, the CPU seconds, the megabytes written and the prompt count of one dry run."""
    shutil.rmtree(workspace / "datasets", ignore_errors=True)
    initial_bytes = count_bytes(workspace)
    *seconds, output = time_command(
        executable, "-w", workspace, "run", "--dry-run", "--json", "--model", model
    )
    return *seconds, (count_bytes(workspace) - initial_bytes) / 1e6, json.loads(output)["prompts"]


def measure_frozen_ravel(executable: Path, workspace: Path, ravel_directory: Path) -> None:
    time_command(executable, "-w", workspace, "init", "--empty")
    time_command(executable, "-w", workspace, "import", ravel_directory)
    script = "import sys, mioe_curation; mioe_curation.Workspace(sys.argv[1]).freeze()"
    wall_seconds, cpu_seconds, _ = time_command(executable.with_name("python"), "-P", "-c", script, workspace)
    size = count_bytes(workspace / "datasets") / 1e6
    print(
        f"{executable}: a frozen RAVEL takes {size:.1f} MB, {wall_seconds:.1f} s ({cpu_seconds:.1f} s of CPU)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--mioe", type=Path, action="append", help="Default: the one beside this Python.")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--ravel", type=Path, help="Also freeze RAVEL, from this directory.")
    parser.add_argument("--create", type=Path, help="Only create the workspaces, in this directory.")
    options = parser.parse_args()
    if options.create:
        create_workspaces(options.create)
        return
    executables = [path.absolute() for path in options.mioe or [Path(sys.executable).with_name("mioe")]]
    with TemporaryDirectory() as temporary_directory:
        directories = {path: Path(temporary_directory, str(index)) for index, path in enumerate(executables)}
        for executable, directory in directories.items():
            time_command(executable.with_name("python"), "-P", __file__, "--create", directory)
            time_dry_run(executable, directory / WORKSPACE_NAMES[0], options.model)
        runs = defaultdict(list)
        for _, name, executable in product(range(options.repeats), WORKSPACE_NAMES, executables):
            runs[executable, name].append(
                time_dry_run(executable, directories[executable] / name, options.model)
            )
        medians = {key: list(map(median, zip(*results, strict=True))) for key, results in runs.items()}
        print("workspace     prompts  wall s   CPU s  written MB  speed-up  / catalogue  executable")
        for (executable, name), (wall_seconds, cpu_seconds, size, prompt_count) in medians.items():
            print(
                f"{name:<12} {prompt_count:>8,.0f} {wall_seconds:>7.2f} {cpu_seconds:>7.2f} {size:>11.1f} "
                f"{medians[executables[0], name][0] / wall_seconds:>8.1f}x "
                f"{wall_seconds / medians[executable, WORKSPACE_NAMES[0]][0]:>11.1f}x  {executable}"
            )
        for executable, directory in directories.items() if options.ravel else ():
            measure_frozen_ravel(executable, directory / "ravel", options.ravel)


if __name__ == "__main__":
    main()
