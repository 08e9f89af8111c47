"""Sync real Wikidata and Wikipedia files from loopback servers, with and without injected faults and a kill.

    python benchmarks/sync.py DATA_DIRECTORY OUTPUT_DIRECTORY

DATA_DIRECTORY is the value of MIOE_TEST_DATA. OUTPUT_DIRECTORY receives both workspaces and their exports, and caches
Oxigraph's store between runs.
"""

import json
import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from mioe_curation import Filter, Workspace
from mioe_ontologies.dataset import compute_content_hash, read_manifest
from support import real_sources
from support.fake_wikimedia import snapshot_workspace
from support.servers import FaultInjectingServer, create_random_fault, load_store, run_oxigraph

MIOE_EXECUTABLE = str(Path(sys.executable).with_name("mioe"))
CATALOGUE_CLASSES = (
    "airport,album,chemical element,city,company,country,film,island,mountain,river,university"
)
NEW_CLASS_QIDS = (
    "Q5,Q476028,Q5398426,Q215380,Q18127,Q34442,Q55488,Q3917681,Q27020041,Q21191270,Q3024240,Q7278,"
    "Q7889,Q23397,Q33506,Q46970,Q11032,Q483110,Q12280,Q198,Q6979593,Q8072,Q1002697,Q22687"
)
FAULT_RATE = 0.2
REQUESTS_BEFORE_KILL = 150
MAX_ATTEMPTS = 5


def start_sync(
    workspace: Workspace, sparql: FaultInjectingServer, wikipedia: FaultInjectingServer
) -> subprocess.Popen[bytes]:
    command = [
        MIOE_EXECUTABLE,
        "sync",
        "-w",
        str(workspace.path),
        "--json",
        "--contact",
        "benchmark@example.org",
    ]
    command += ["--endpoint", sparql.url, "--wikipedia-api", wikipedia.url, "--sources", "wikidata,wikipedia"]
    command += ["--axiom", "instance_of", "--classes", CATALOGUE_CLASSES, "--class", NEW_CLASS_QIDS]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def wait_for_sync(label: str, process: subprocess.Popen[bytes]) -> bool:
    """Print the duration and JSON report of `process`, and return whether it succeeded."""
    start_time = time.perf_counter()
    report = json.loads(process.communicate()[0])
    print(f"{label}: {time.perf_counter() - start_time:.0f} s, {report}")
    return process.returncode == 0


def find_missing_facts(workspace: Workspace) -> set[tuple[str, str, str]]:
    return {
        (fact.class_name, fact.subject, fact.attribute) for fact in workspace.facts(Filter(status="missing"))
    }


def export_and_hash(workspace: Workspace, export_directory: Path) -> str:
    workspace.export(export_directory)
    return compute_content_hash(export_directory, read_manifest(export_directory).classes)


def main(data_directory: Path, output_directory: Path) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    if not (store_directory := output_directory / "store").exists():
        real_sources.write_turtle(data_directory, output_directory / "wikidata.ttl")
        load_store(store_directory, output_directory / "wikidata.ttl")
    for name in ("clean", "faulty"):
        shutil.rmtree(output_directory / name, ignore_errors=True)
    clean_workspace = Workspace.create(output_directory / "clean", empty=True)
    faulty_workspace = Workspace.create(output_directory / "faulty", empty=True)

    with (
        run_oxigraph(store_directory) as graph,
        FaultInjectingServer(graph) as sparql,
        FaultInjectingServer(real_sources.create_wikipedia_app(data_directory)) as wikipedia,
    ):
        assert wait_for_sync("without faults", start_sync(clean_workspace, sparql, wikipedia))
        assert wait_for_sync("from the cache", start_sync(clean_workspace, sparql, wikipedia))
        subject_counts = Counter(subject.class_name for subject in clean_workspace.list_subjects()).values()
        print(
            f"{len(subject_counts)} classes, {sum(count >= 10 for count in subject_counts)} with at least 10 subjects"
        )
        print(f"facts: {clean_workspace.count_facts_by_status()}")
        expected_hash = export_and_hash(clean_workspace, output_directory / "export")

        sparql.requests.clear()
        sparql.fault = wikipedia.fault = create_random_fault(random.Random(0), FAULT_RATE)
        process = start_sync(faulty_workspace, sparql, wikipedia)
        while len(sparql.requests) < REQUESTS_BEFORE_KILL:
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
        process.wait()
        print(
            f"killed with {sum(bool(row.subjects) for row in faulty_workspace.list_classes())} classes stored"
        )
        assert find_missing_facts(faulty_workspace) <= find_missing_facts(clean_workspace)
        assert any(
            wait_for_sync("with faults", start_sync(faulty_workspace, sparql, wikipedia))
            for _ in range(MAX_ATTEMPTS)
        )

    assert snapshot_workspace(faulty_workspace) == snapshot_workspace(clean_workspace)
    assert export_and_hash(faulty_workspace, output_directory / "faulty" / "export") == expected_hash
    print("The two workspaces have identical contents and exports.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
