"""Validation of a modulation against the dataset and the model's configuration, without loading weights."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from typing import Any

from mioe_engine.config.study import Study
from mioe_engine.core.types import ModelInfo, Row, Site
from mioe_engine.data.dataset_sampling import DatasetSample, sample_dataset
from mioe_engine.engines.routes import select_route
from mioe_engine.models.description import describe_model
from mioe_engine.modulation.config import Modulation, compute_default_layers, get_modulation_site
from mioe_engine.storage.artifacts import compute_content_id, get_model_identity
from mioe_engine.study.trial_grid import resolve_layers
from mioe_ontologies.common.text import resolve_name
from mioe_ontologies.dataset import CONTEXT, Axiom
from mioe_ontologies.errors import ConfigError

Distances = Mapping[Axiom, Mapping[str, Mapping[str, int]]]
"""For each axiom, the path length between two classes in its hierarchy."""

_STUDY_KEYS = {"seed", "axiom", "target", "classes", "max_subjects", "max_attributes", "max_templates"}
_STUDY_KEYS |= {"chat", "entailment", "max_prompt_tokens", "max_answer_tokens"}


@dataclass(frozen=True)
class ModulationPlan:
    study: Study
    modulation: Modulation
    model: ModelInfo
    sample: DatasetSample
    concepts: dict[Axiom, list[str]]
    site: Site
    candidate_layers: list[int]
    """The layers that validation selects from."""
    fitted_layers: list[int]
    """`candidate_layers` and the probe layers."""
    distances: Distances

    @property
    def engine(self) -> str:
        return select_route(self.study, self.model).engine

    @property
    def settings(self) -> dict[str, Any]:
        study_settings = self.study.model_dump(mode="json", include=_STUDY_KEYS)
        study_settings |= {"layers": self.candidate_layers} | asdict(self.site)
        return study_settings | self.modulation.model_dump(mode="json")

    @property
    def id(self) -> str:
        model_identity, dataset_hash = get_model_identity(self.model), self.sample.dataset_hash
        return compute_content_id(
            self.settings, model_identity, self.engine, dataset_hash, self.distances, version("mioe")
        )


def plan_modulation(study: Study, modulation: Modulation, distances: Distances) -> ModulationPlan:
    study, site = modulation.extend_study(study), get_modulation_site(study)
    sample = sample_dataset(study.dataset, study)
    concepts = _resolve_concepts(sample, modulation)
    model = describe_model(study)
    layers = (
        resolve_layers(study.layers, 1, model)
        if study.layers
        else compute_default_layers(model.layers, site.position)
    )
    fitted_layers = sorted({*layers, *resolve_layers(modulation.probe_layers, 1, model)})
    rows = {axiom: [row for row in sample.rows[axiom] if _is_row_used(row)] for axiom in concepts}
    return ModulationPlan(
        study,
        modulation,
        model,
        replace(sample, rows=rows),
        concepts,
        site,
        sorted(layers),
        fitted_layers,
        distances,
    )


def _resolve_concepts(sample: DatasetSample, modulation: Modulation) -> dict[Axiom, list[str]]:
    """Return the classes to sweep, by axiom. An axiom must contain all classes whose vectors are summed."""
    names_by_axiom = {
        axiom: {name.casefold(): name for row in rows for name in row["classes"]}
        for axiom, rows in sample.rows.items()
    }
    for name in modulation.required_classes:
        resolve_name(name, (valid_name for names in names_by_axiom.values() for valid_name in names.values()))
    summed_keys = {
        name.casefold() for name in (modulation.required_classes if modulation.together else modulation.hold)
    }
    names_by_axiom = {axiom: names for axiom, names in names_by_axiom.items() if summed_keys <= names.keys()}
    requested_keys = dict.fromkeys(name.casefold() for name in modulation.concept)
    available_keys = set().union(*names_by_axiom.values())
    if not names_by_axiom or not (modulation.has_all_concepts or requested_keys.keys() <= available_keys):
        raise ConfigError(
            f"No single axiom contains all of {', '.join(modulation.required_classes)}. "
            "With together or hold, use classes of the same axiom."
        )
    concepts = {
        axiom: [
            names[key]
            for key in (sorted(names) if modulation.has_all_concepts else requested_keys)
            if key in names
        ]
        for axiom, names in names_by_axiom.items()
    }
    return {axiom: names for axiom, names in concepts.items() if names}


def _is_row_used(row: Row) -> bool:
    if row["split"] in ("entity_val", "entity_test"):
        return bool(row["relation"] != CONTEXT)
    return bool(row["split"] == "train" and row["relation"] == (row.get("target") or row["axiom"]))
