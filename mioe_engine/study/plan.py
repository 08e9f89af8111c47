"""Validation of a study and expansion into trials, without loading model weights.

Only custom methods, published SAEs, an accelerator and a model that is not standard make it import torch.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from mioe_engine.config.method_traits import BUILTIN_TRAITS, METHOD_CLASSES
from mioe_engine.config.study import Study
from mioe_engine.core.types import ModelInfo, Trial
from mioe_engine.data.dataset_sampling import DatasetSample, sample_dataset
from mioe_engine.engines.routes import Route, select_route
from mioe_engine.models.description import describe_model
from mioe_engine.storage.artifacts import get_model_identity
from mioe_engine.storage.study_id import compute_study_id, select_hashed_settings
from mioe_engine.storage.study_store import open_study_artifacts
from mioe_engine.study.trial_grid import plan_trials
from mioe_ontologies.compact_dataset import CompactDataset


@dataclass(frozen=True)
class StudyPlan:
    """A study that has passed every check that needs no model weights."""

    study: Study
    model: ModelInfo
    route: Route
    sample: DatasetSample
    trials: list[Trial]
    method_hashes: list[str] = field(default_factory=list)
    """The code hashes of the custom methods among `trials`."""
    notes: list[str] = field(default_factory=list)
    """Messages for the user about how the model was selected."""
    sae_notes: list[str] = field(default_factory=list)
    """Warnings that the published SAEs may not suit the model."""

    @property
    def engine(self) -> str:
        return self.route.engine

    @property
    def id(self) -> str:
        hashes = [*self.method_hashes, *(sae.digest for sae in self.study.published_saes)]
        if self.study.sae:  # The default layers depend on which SAEs there are, including unused ones.
            hashes += [trial.name for trial in self.trials]
        return compute_study_id(self.study, self.model, self.engine, self.sample.dataset_hash, hashes)


def plan_study(
    study: Study,
    describe: Callable[[Study], ModelInfo] = describe_model,
    *,
    studies: Path | str | None = None,
    get_route: Callable[[Study, ModelInfo], Route] = select_route,
    dataset: CompactDataset | None = None,
) -> StudyPlan:
    """Sample the dataset and expand `study` into trials.

    `describe` resolves the model, dtype and device, and `get_route` the engine. The defaults do so on this machine.
    The default model depends on the free memory, so a study that is stored under `studies` keeps its model.
    `dataset`, from `Workspace.load_dataset`, is used if `study.dataset` is not set.
    """
    sample = sample_dataset(study.dataset or dataset, study)
    model, notes = describe(study), []
    if not study.model and studies is not None:
        stored_name = _find_stored_default_model(studies, study, sample, model)
        if stored_name not in (None, model.name):
            notes.append(
                f"Keeping {stored_name}, which this study started with. The free memory now selects {model.name}; "
                "set --model to start a study on it."
            )
            model = describe(study.model_copy(update={"model": stored_name}))
    route = get_route(study, model)
    catalogue = None
    if study.sae:
        from mioe_engine.study.sae_catalogue import SAECatalogue

        catalogue = SAECatalogue(study.sae, model)
    trials = plan_trials(
        study, model, list(sample.rows), catalogue.layers_by_component if catalogue else None
    )
    study = catalogue.attach_saes(study, trials) if catalogue else study.attach_saes(())
    sae_notes = catalogue.list_notes(study.published_saes) if catalogue else []
    plan = StudyPlan(study, model, route, sample, trials, notes=notes, sae_notes=sae_notes)
    return refresh_custom_methods(plan)


def refresh_custom_methods(plan: StudyPlan) -> StudyPlan:
    """Validate and hash the current code of custom methods, which a notebook can redefine after planning."""
    custom_names = dict.fromkeys(trial.method for trial in plan.trials if trial.method not in BUILTIN_TRAITS)
    if not custom_names:
        return plan
    from mioe_engine.methods.custom.code_hash import hash_method_code
    from mioe_engine.methods.custom.validation import validate_custom_methods

    trials = [trial for trial in plan.trials if trial.method in custom_names]
    validate_custom_methods(trials, plan.study, plan.model.width)
    code_hashes = (hash_method_code(METHOD_CLASSES[name]) for name in custom_names)
    return replace(plan, method_hashes=[code_hash for code_hash in code_hashes if code_hash])


def _find_stored_default_model(
    studies: Path | str, study: Study, sample: DatasetSample, model: ModelInfo
) -> str | None:
    """Return the default model of the latest stored study with the same settings, dataset and device type."""
    expected_key = (
        select_hashed_settings(study.model_dump(mode="json")),
        sample.dataset_hash,
        get_model_identity(model)["device"],
    )
    for record in open_study_artifacts(studies).list_records().values():
        key = (
            select_hashed_settings(record.settings),
            record.dataset_hash,
            get_model_identity(record.model)["device"],
        )
        if key == expected_key and not record.settings["model"]:
            return record.model.name
    return None
