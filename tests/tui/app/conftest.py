import asyncio
import inspect
import shutil
from dataclasses import replace

import pytest

from mioe_curation import Workspace
from mioe_tui.runs.queue import list_runs
from support.workspaces import add_conflict, create_small_catalogue


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Run each coroutine test in its own event loop."""
    if not inspect.iscoroutinefunction(test := pyfuncitem.obj):
        return None
    asyncio.run(test(**{name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}))
    return True


@pytest.fixture(autouse=True)
def offline_environment(monkeypatch, tmp_path):
    """Disable Hugging Face Hub lookups, and cancel any run that the test leaves in the queue."""
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.delenv("MIOE_CONTACT", raising=False)
    monkeypatch.chdir(tmp_path)
    yield
    for run in list_runs(tmp_path / "ws"):
        run.cancel()


@pytest.fixture(scope="session")
def conflict_template_workspace(tmp_path_factory):
    workspace = Workspace.create_from_catalogue(
        tmp_path_factory.mktemp("conflicts"), create_small_catalogue()
    )
    with workspace.transaction():
        for number in range(6):
            add_conflict(workspace, f"Town{number}")
    return workspace.path


@pytest.fixture
def workspace(conflict_template_workspace, tmp_path):
    """A workspace with six conflicts: for Town0 to Town5, Wikidata claims Arland and the infobox Borland."""
    return Workspace(shutil.copytree(conflict_template_workspace, tmp_path / "ws"))


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    from support.synthetic_model import save_synthetic_model

    return str(save_synthetic_model(tmp_path_factory.mktemp("models") / "synthetic"))


@pytest.fixture(scope="session")
def workspace_with_studies(tmp_path_factory, model):
    """A workspace with two studies and a modulation of the synthetic model. The class "tree" is named "tree[/b]".

    The later study has MDAS at layer 0, where a patch changes the class, and at layer 1, where it has no effect.
    """
    from mioe_engine import Study, run_study
    from mioe_engine.core.events import ignore_progress
    from mioe_engine.modulation import Modulation
    from mioe_tui.operations.modulations import run_workspace_modulation
    from support.synthetic_model import SETTINGS, build_synthetic_catalogue

    def rename_tree_class(records):
        return [
            replace(record, class_name="tree[/b]") if record.class_name == "tree" else record
            for record in records
        ]

    catalogue = build_synthetic_catalogue()
    catalogue.classes = [
        replace(entry, name="tree[/b]", labels=("tree",)) if entry.name == "tree" else entry
        for entry in catalogue.classes
    ]
    for field_name in ("attributes", "subjects", "claims"):
        setattr(catalogue, field_name, rename_tree_class(getattr(catalogue, field_name)))
    workspace = Workspace.create_from_catalogue(tmp_path_factory.mktemp("studied"), catalogue)
    shared_settings = SETTINGS | {"model": model, "dataset": workspace.freeze()}
    for overrides in ({"steps": 1, "learning_rate": 1e-6}, {"layers": [0, 1]}):
        run_study(Study(**shared_settings | overrides), workspace.studies_dir)
    prompt_counts = {"prompts": 6, "iso_prompts": 4, "member_prompts": 2, "validation_prompts": 4}
    run_workspace_modulation(
        workspace.path, Study(**shared_settings), Modulation(concept="all", **prompt_counts), ignore_progress
    )
    return workspace.path
