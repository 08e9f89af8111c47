"""Measure the time and peak memory of bulk workspace operations.

python benchmarks/workspace.py claims [CLAIM_COUNT]
python benchmarks/workspace.py ravel DIRECTORY
"""

import random
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from mioe_curation import Workspace
from mioe_curation.sources.ravel import read_ravel
from mioe_ontologies.model import Attribute, BenchmarkClass, Catalogue, Claim, Value, ValueType

VALUE_TYPES: tuple[ValueType, ...] = ("item", "text", "date", "quantity")
CLASS_COUNT = 50


def generate_value_pair(rng: random.Random, value_type: ValueType, is_conflict: bool) -> tuple[Value, Value]:
    """Return a Wikidata value and an infobox value. As in real data, their texts differ and rarely repeat."""
    number = rng.randrange(1000, 10**6)
    if value_type == "date":
        year, month, day = rng.randrange(1000, 2020), rng.randint(1, 12), rng.randint(1, 28)
        return Value(f"{year}-{month:02}-{day:02}"), Value(str(year + 1 if is_conflict else year))
    if value_type == "quantity":
        return Value(f"{number} metre"), Value(f"{number * (2 if is_conflict else 1) / 1000:.1f} km")
    label = f"Saint-Élie {number}"
    infobox_text = f"Port {number}" if is_conflict else f"Saint Elie {number}"
    if value_type == "text":
        return Value(label), Value(infobox_text)
    return Value(label, (f"St {number}",), f"Q{number}", label), Value(infobox_text, link=infobox_text)


def generate_catalogue(fact_count: int, conflict_fraction: float) -> Catalogue:
    """Return a catalogue of `fact_count` facts, each with one Wikidata claim and one infobox claim."""
    rng = random.Random(0)
    class_names = [f"class {index}" for index in range(CLASS_COUNT)]
    catalogue = Catalogue(
        classes=[BenchmarkClass("instance_of", name) for name in class_names],
        attributes=[
            Attribute("instance_of", name, value_type, value_type)
            for name in class_names
            for value_type in VALUE_TYPES
        ],
    )
    for index in range(fact_count // len(VALUE_TYPES)):
        subject_key = ("instance_of", class_names[index % CLASS_COUNT], f"Subject {index}")
        for value_type in VALUE_TYPES:
            values = generate_value_pair(rng, value_type, rng.random() < conflict_fraction)
            for source, value in zip(("wikidata", "infobox"), values, strict=True):
                catalogue.claims.append(Claim(*subject_key, value_type, source, (value,), value.text, "1"))
    return catalogue


@contextmanager
def print_duration(label: str) -> Iterator[None]:
    start_time, start_cpu_time = time.perf_counter(), time.process_time()
    yield
    print(
        f"{label}: {time.perf_counter() - start_time:.3f} s ({time.process_time() - start_cpu_time:.3f} s of CPU)"
    )


def benchmark_claims(workspace: Workspace, claim_count: str = "1000000") -> None:
    catalogue = generate_catalogue(int(claim_count) // 2, conflict_fraction=0.2)
    with print_duration(f"store and compare {len(catalogue.claims):,} claims"):
        workspace.store(catalogue)
    print(workspace.count_facts_by_status())


def benchmark_ravel(workspace: Workspace, ravel_directory: str) -> None:
    with print_duration("read and store"):
        workspace.store(read_ravel(Path(ravel_directory)))
    with print_duration("freeze"):
        workspace.freeze()
    with print_duration("freeze without changes"):
        workspace.freeze()
    print(f"{sum(workspace.preview_export().rows.values()):,} rows")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary_directory:
        run_benchmark = {"claims": benchmark_claims, "ravel": benchmark_ravel}[sys.argv[1]]
        run_benchmark(Workspace.create_from_catalogue(temporary_directory, Catalogue()), *sys.argv[2:])
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e9:.2f} GB")
