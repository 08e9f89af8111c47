"""Study operations in a workspace. They connect curation to the engine for both the command line and the app.

Names that import torch or DuckDB are accessed through their packages, so that they load on first use.
"""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

import mioe_curation
import mioe_engine
from mioe_curation.paths import WorkspacePaths
from mioe_engine.config.study import Study, load_study
from mioe_engine.core.types import ModelInfo, Row, Trial
from mioe_engine.data.prompt_checks import PromptChecks, check_prompts
from mioe_engine.models.device import explain_cuda_fallback, get_total_bytes
from mioe_ontologies.common.garbage_collection import pause_garbage_collection
from mioe_ontologies.model import MODEL_SOURCE
from mioe_tui.operations.listing import Listing, build_listing

DEMO_CLASSES = (
    *("city", "country", "river", "mountain", "film"),
    *("bird", "fish", "tree", "flower", "tool"),
    "disease",  # A class of both axioms.
)
"""A fixed list, so that the demo's duration does not depend on the size of the catalogue."""


class DryRunSummary(BaseModel):
    """The size of a study and a rough estimate of its cost."""

    study_id: str
    model: ModelInfo
    engine: str
    route: str
    """What `engine` skips, and why it was selected."""
    prompt_count: int
    trials: list[Trial]
    finished_count: int
    """The number of trials that a previous run of the same study has stored."""
    estimated_seconds: float
    estimated_memory_bytes: float
    total_memory_bytes: int
    """The memory of the device, within the limit of a container or a Slurm job."""
    prompt_checks: PromptChecks
    notes: list[str]
    """Warnings about the model's selection and the prompts."""
    device_note: str | None
    """Why the CPU was selected although the machine has a GPU. It is also logged."""


def resolve_dataset(workspace: Path, study: Study) -> Study:
    """Return `study` with `dataset` set. The default is a snapshot of the current data in `workspace`."""
    if study.dataset is not None:
        return study
    snapshot = mioe_curation.Workspace(workspace).freeze(
        axioms=study.axiom, classes=study.classes, provisional=True
    )
    return study.model_copy(update={"dataset": snapshot})


@pause_garbage_collection()
def dry_run_study(workspace: Path, study: Study) -> DryRunSummary:
    """Validate `study` and estimate its cost. Nothing is written to `workspace`, and no model weights are loaded."""
    from mioe_engine.models.check_tokenizer import load_check_tokenizer  # The Hub client is slow to import.

    dataset = None
    if study.dataset is None:
        dataset = mioe_curation.Workspace(workspace).load_dataset(study.axiom, study.classes)
    studies_directory = WorkspacePaths(workspace).studies
    plan = mioe_engine.plan_study(study, studies=studies_directory, dataset=dataset)
    tokenizer = load_check_tokenizer(plan.model, study.chat)
    prompt_checks = check_prompts(tokenizer, study, plan.sample)
    cost = mioe_engine.estimate(plan, studies_directory, tokenizer=tokenizer)
    study_directory = studies_directory / plan.id
    return DryRunSummary(
        study_id=plan.id,
        model=plan.model,
        engine=plan.engine,
        route=plan.route.description,
        prompt_count=sum(map(len, plan.sample.rows.values())),
        trials=plan.trials,
        finished_count=len(mioe_engine.open_study(study_directory).trials) if study_directory.is_dir() else 0,
        estimated_seconds=cost.seconds,
        estimated_memory_bytes=cost.memory_bytes,
        total_memory_bytes=get_total_bytes(plan.model.device),
        prompt_checks=prompt_checks,
        notes=plan.notes + plan.sae_notes + prompt_checks.notes,
        device_note=explain_cuda_fallback() if study.device == "auto" else None,
    )


def list_study_summaries(workspace: Path) -> Listing:
    """Return one row per study in `workspace`, the latest first."""
    return build_listing(mioe_engine.list_studies(WorkspacePaths(workspace).studies), _read_study_summary)


def prepare_demo(workspace: Path, **flags: Any) -> Study:
    """Return the demo study, overridden by `flags`. Create `workspace` if it does not exist."""
    from mioe_curation.sample import import_sample  # Imports DuckDB, which listing studies does not need.
    from mioe_curation.workspace import Workspace

    study = load_study(**{"preset": "demo", "classes": list(DEMO_CLASSES), **flags})
    store = Workspace(workspace) if Workspace.exists(workspace) else Workspace.create(workspace)
    # The sample's conflicts exclude facts from exports, so it is imported only into an uncurated workspace.
    fact_counts = store.count_facts_by_status()
    has_only_starters = all(subject.source == MODEL_SOURCE for subject in store.load_catalogue().subjects)
    if has_only_starters and not (fact_counts["agreed"] or fact_counts["conflict"] or fact_counts["decided"]):
        import_sample(store)
    return study


def _read_study_summary(directory: Path) -> Row:
    results = mioe_engine.open_study(directory)
    return {
        "id": results.id,
        "created": results.record.created.isoformat(timespec="minutes"),
        "model": results.record.model.name,
        "finished": len(results.trials),
        "failed": len(results.failures),
        "dropped": len(results.dropped),
        "trials": len(results.record.trials),
    }
