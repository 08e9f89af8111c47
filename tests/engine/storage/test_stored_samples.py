"""Every released study format must remain readable. Add a sample for each new version, and never edit one."""

import shutil

import pytest
import torch

from mioe_engine import load_patches, load_study, open_study
from mioe_engine.storage.checkpoint_store import CheckpointStore
from mioe_engine.storage.study_store import FORMAT_VERSION
from mioe_engine.training.checkpointing import build_module_dict
from mioe_engine.training.loop import create_patches
from mioe_engine.training.serialization import deserialize_training_state
from mioe_ontologies.errors import InputError
from support.paths import SAMPLES_DIRECTORY


def test_current_format_version_has_sample():
    assert open_study(SAMPLES_DIRECTORY / f"study-{FORMAT_VERSION}").record.format_version == FORMAT_VERSION


def test_open_study_format_1_reads_scores_examples_and_patches():
    study = open_study(SAMPLES_DIRECTORY / "study-1")
    assert [(row["method"], row["rank"], row["cause"], row["iso"]) for row in study.scores()[::2]] == [
        ("sae", 4, 0.375, 0.625),
        ("mdbm", 17, 1, 0.75),
        ("mdas", 3, 1, 1),
    ]
    assert len(study.examples()) == 3 * 4 * 8
    patches = [load_patches(study, trial)[0] for trial in study.trials]
    assert [patch.rank for patch in patches] == [4, 17, 3]
    assert torch.linalg.matrix_rank(patches[2](torch.zeros(32, 32), torch.eye(32))) == 3


def test_open_study_format_2_reads_seeds_and_controls():
    study = open_study(SAMPLES_DIRECTORY / "study-2")
    rows = study.scores()[::2]
    assert [(row["method"], row["control"], row["seeds"], round(row["cause"], 2)) for row in rows] == [
        ("oblique", None, [42], 1),
        ("oblique", None, [43], 1),
        ("oblique", "permuted_labels", [42], 0.83),
        ("oblique", "permuted_labels", [43], 0.67),
        ("means", None, [42], 1),
    ]
    assert len(study.examples()) == 152
    for trial in study.trials:
        patch = load_patches(study, trial)[0]
        assert torch.linalg.matrix_rank(patch(torch.zeros(32, 32), torch.eye(32))) == patch.rank == 3


def test_open_study_format_3_reads_result_failure_and_checkpoint():
    study = open_study(SAMPLES_DIRECTORY / "study-3")
    assert [(row["method"], row["disentangle"]) for row in study.scores()] == [("mdas", 1), ("mdas", 1)]
    ((failed_trial, failure),) = study.failures.items()
    assert (failed_trial.method, failure.kind) == ("das", "memory")
    (interrupted_trial,) = set(study.record.trials) - {*study.trials, failed_trial}
    patches = create_patches(interrupted_trial, load_study(**study.record.settings), study.record.model)
    checkpoint = CheckpointStore(study.path).read_checkpoint(interrupted_trial)
    state = deserialize_training_state(checkpoint, build_module_dict(patches), torch.device("cpu"))
    assert len(state["losses"]) == 10
    assert patches[0].temperature == pytest.approx(0.01 * (1 - 10 / 29), rel=1e-4)


@pytest.mark.parametrize(
    ("filename", "corrupt_bytes", "message"),
    [
        (
            "study.json",
            lambda data: data.replace(b'"format_version": 1', b'"format_version": 99'),
            "format_version 99",
        ),
        ("study.json", lambda data: data[:50], "damaged"),
        ("pairs.parquet", lambda data: data[:50], "damaged"),
    ],
)
def test_open_study_unreadable_file_raises_error_naming_it(tmp_path, filename, corrupt_bytes, message):
    path = shutil.copytree(SAMPLES_DIRECTORY / "study-1", tmp_path / "study") / filename
    path.write_bytes(corrupt_bytes(path.read_bytes()))
    with pytest.raises(InputError, match=f"{filename}.*{message}"):
        open_study(path.parent).scores()
