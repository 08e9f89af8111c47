"""Reading the stored sample of a modulation, which requires no model."""

import shutil
import subprocess
import sys

import pytest

from mioe_engine.modulation import ConceptVectors, open_modulation
from mioe_engine.modulation.types import FORMAT_VERSION
from mioe_ontologies.errors import InputError, NotFoundError
from support.paths import SAMPLES_DIRECTORY

SAMPLE_DIRECTORY = SAMPLES_DIRECTORY / "modulation-1"


def test_open_modulation_reads_all_released_formats():
    """Add a sample for each new format version, and never modify an existing sample."""
    latest_sample = open_modulation(SAMPLES_DIRECTORY / f"modulation-{FORMAT_VERSION}")
    assert latest_sample.record.format_version == FORMAT_VERSION
    results = open_modulation(SAMPLE_DIRECTORY)
    rows = [(row["concept"], row["direction"], row["concept_rate"]) for row in results.thresholds()]
    assert rows == [("bird", "means", 1), ("bird", "probe", 1), ("bird", "random", 0)]
    assert [row["accuracy"] for row in results.probes()] == [1, 1]
    assert [row["distance"] for row in results.similarities()] == [2, 3, 4, 3, 4, 3]
    vectors = ConceptVectors.load(results.vectors_path("instance_of"), results.record.model)
    assert float(vectors.step("bird", 0).norm()) == pytest.approx(results.record.concepts[0].unit)


def test_tables_filter_rows_by_concept_ignoring_case():
    results = open_modulation(SAMPLE_DIRECTORY)
    assert [row["concept"] for row in results.probes("FISH")] == ["fish", "fish"]
    assert [(row["first"], row["second"]) for row in results.similarities("Fish")] == [
        ("bird", "fish"),
        ("fish", "rock"),
        ("fish", "tree"),
    ]
    for get_rows in (results.curves, results.probes, results.similarities, results.disagreements):
        with pytest.raises(NotFoundError, match=r"'brid'.*Did you mean 'bird'"):
            get_rows(concept="brid")


def test_open_modulation_does_not_import_torch():
    script = "import sys; from mioe_engine.modulation import open_modulation"
    script += "; open_modulation(sys.argv[1]).curves(); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, SAMPLE_DIRECTORY], check=True)


@pytest.mark.parametrize(
    ("filename", "corrupt_content", "message"),
    [
        (
            "modulation.json",
            lambda content: content.replace(b'"format_version":1', b'"format_version":9'),
            "newer mioe",
        ),
        ("modulation.json", lambda content: content[:50], "damaged"),
        ("traces.parquet", lambda content: content[:50], "damaged"),
    ],
)
def test_open_modulation_reports_unreadable_file(tmp_path, filename, corrupt_content, message):
    path = shutil.copytree(SAMPLE_DIRECTORY, tmp_path / "copy") / filename
    path.write_bytes(corrupt_content(path.read_bytes()))
    with pytest.raises(InputError, match=f"{filename}.*{message}"):
        open_modulation(path.parent).curves()
