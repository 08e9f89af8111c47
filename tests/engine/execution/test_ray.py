"""A study on a real Ray cluster: a head and two workers on loopback."""

import os
import shutil
import socket
import sys
from importlib.util import find_spec
from ipaddress import ip_address
from unittest.mock import patch

import pytest

from mioe_engine import Study, load_methods, load_study, run_study
from mioe_engine.methods import METHODS
from mioe_ontologies.errors import InputError
from support.ray_cluster import count_torch_processes, get_listening_addresses, kill_node, start_ray_cluster
from support.resume_helpers import (
    assert_same_rows,
    assert_same_study,
    list_stale_files,
    write_stateful_method,
)
from support.synthetic_model import SETTINGS

requires_ray = pytest.mark.skipif(find_spec("ray") is None, reason="the ray extra is not installed")

# Training blocks after step 10 until the file RELEASE_PATH exists.
BLOCKING_METHOD_SOURCE = """
import pathlib, time
from mioe_engine.methods.subspace import MDAS

RELEASE_PATH = pathlib.Path(__file__).with_name("release")

class BlockingMDAS(MDAS, name="blocking"):
    def after_step(self, progress):
        super().after_step(progress)
        deadline = time.monotonic() + 120
        while progress > 0.5 and not RELEASE_PATH.exists():
            assert time.monotonic() < deadline
            time.sleep(0.02)
"""


@pytest.fixture(autouse=True)
def isolated_methods_and_environment():
    with patch.dict(METHODS), patch.dict(os.environ), patch.object(sys, "path", sys.path.copy()):
        yield
    sys.modules.pop("method_helpers", None)


@requires_ray
@pytest.mark.slow
def test_run_study_on_ray_matches_local_run_after_worker_failure(synthetic_settings, tmp_path):
    method_path = write_stateful_method(tmp_path)
    method_path.write_text(method_path.read_text() + BLOCKING_METHOD_SOURCE)
    load_methods(method_path)
    overrides = {"steps": 20, "validation_pairs": 8, "test_pairs": 16, "layers": "0,1", "device": "cpu"}
    overrides |= {"trials_per_pass": 4}  # Each worker's first group has one blocking trial.
    study = load_study(
        **SETTINGS | synthetic_settings | overrides, method="blocking,stateful,oblique,mdbm,means"
    )
    events, blocked_trials, addresses, torch_process_counts = [], set(), set(), []

    def kill_worker_when_both_block(event):
        events.append(event)
        is_blocking = (event.stage, event.done) == ("train", 9) and event.trial.method == "blocking"
        if is_blocking and not (tmp_path / "release").exists():
            blocked_trials.add(event.trial)
            if len(blocked_trials) == 2:
                addresses.update(get_listening_addresses())
                torch_process_counts.extend(map(count_torch_processes, raylets))
                kill_node(raylets[0])
                (tmp_path / "release").touch()

    with start_ray_cluster(worker_count=2) as (address, raylets):
        actual = run_study(
            study,
            tmp_path / "ray",
            kill_worker_when_both_block,
            ray=address,
            checkpoint_seconds=0,
        )
        halving_study = study.model_copy(update={"method": ["stateful"], "search": "halving"})
        halving = run_study(halving_study, tmp_path / "ray", ray=address)
    expected = run_study(study, tmp_path / "local")
    assert (actual.id, actual.trials) == (expected.id, expected.record.trials)
    assert_same_study(actual, expected)
    assert len(halving.trials) < len(halving.record.trials)
    assert_same_rows(halving.scores(), expected.scores(trials=halving.trials))
    assert 3 * 8 <= actual.resumed_steps <= 4 * 10
    assert sum("exited unexpectedly" in event.note for event in events) == 1
    assert sum(event.stage.startswith("load") and event.done for event in events) == 2
    assert torch_process_counts == [1, 1]  # The worker that described the model has exited.
    assert not list_stale_files(tmp_path / "ray")
    assert {ip_address(host.removeprefix("::ffff:")).is_loopback for host in addresses} == {True}


@requires_ray
@pytest.mark.slow
def test_entailment_on_ray_matches_local_run(entailment_studies, tmp_path):
    study, expected = entailment_studies["stored"]
    shutil.copytree(expected.path, tmp_path / expected.id, ignore=shutil.ignore_patterns("entailment"))
    with start_ray_cluster(worker_count=1) as (address, _):
        actual = run_study(study, tmp_path, ray=address)
    actual_values, expected_values = (
        [example["log_odds"] for example in results.entailment_examples()] for results in (actual, expected)
    )
    assert actual_values == pytest.approx(expected_values, abs=1e-4)


def test_run_study_without_ray_installed_names_extra(synthetic_settings, tmp_path):
    with patch.dict(sys.modules, ray=None), pytest.raises(InputError, match=r"mioe\[ray\]"):
        run_study(Study(**synthetic_settings), tmp_path, ray="auto")


@requires_ray
def test_run_study_rejects_unreachable_or_malformed_ray_address(synthetic_settings, tmp_path):
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"Cannot connect to a Ray cluster at 127\.0\.0\.1"):
            run_study(
                Study(**synthetic_settings), tmp_path, ray=f"127.0.0.1:{unlistening_socket.getsockname()[1]}"
            )
    for address in ("local", "127.0.0.1", "127.0.0.1:port", ""):
        with pytest.raises(InputError, match=f"{address!r} is not a Ray address"):
            run_study(Study(**synthetic_settings), tmp_path, ray=address)
