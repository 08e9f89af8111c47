"""Fixtures that provide small models."""

import pytest


@pytest.fixture(scope="session")
def synthetic_settings(tmp_path_factory):
    """The `model` and `dataset` settings of the synthetic model."""
    from support.synthetic_model import create_synthetic_workspace, save_synthetic_model

    directory = tmp_path_factory.mktemp("synthetic")
    return {
        "model": str(save_synthetic_model(directory / "model")),
        "dataset": create_synthetic_workspace(directory / "ws").freeze(),
    }


@pytest.fixture(scope="module")
def random_qwen3_model(tmp_path_factory):
    from support.models import create_tiny_model

    return create_tiny_model(tmp_path_factory.mktemp("qwen3"))


@pytest.fixture
def two_torch_threads(monkeypatch):
    """Select the multi-threaded code paths, regardless of the CPU count."""
    monkeypatch.setattr("torch.get_num_threads", lambda: 2)


@pytest.fixture(scope="session")
def entailment_studies(tmp_path_factory):
    """The settings and results of a study with entailment on each variant of the synthetic model, in one workspace."""
    from mioe_engine import run_study
    from support import synthetic_model

    directory = tmp_path_factory.mktemp("entailment")
    workspace = synthetic_model.create_taxonomy_workspace(directory / "ws")
    dataset, studies = workspace.freeze(), {}
    for variant in ("stored", "computed"):
        model = synthetic_model.save_synthetic_model(
            directory / variant, variant, synthetic_model.list_probe_texts(dataset)
        )
        study = synthetic_model.load_synthetic_study(
            {"model": str(model), "dataset": dataset}, entailment=True, controls="none,full"
        )
        studies[variant] = study, run_study(study, workspace.studies_dir)
    return studies
