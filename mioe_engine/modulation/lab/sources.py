"""Sources of the Lab's vectors, patches and example prompts: a stored study or a stored modulation."""

from collections.abc import Iterable
from contextlib import suppress
from heapq import nlargest
from pathlib import Path
from statistics import median_low, mode

from mioe_engine.analysis.results import open_study
from mioe_engine.core.events import ProgressCallback
from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import SITES, Prompt, Site
from mioe_engine.engines.base import Engine, Patches
from mioe_engine.modulation.concept_vectors import ConceptVectors, fit_vectors
from mioe_engine.modulation.config import compute_default_layers
from mioe_engine.modulation.lab.types import Example
from mioe_engine.modulation.prompt_sampling import PromptSampler, list_fittable_classes
from mioe_engine.modulation.results import open_modulation
from mioe_engine.modulation.store import RECORD_FILENAME, get_vectors_path
from mioe_engine.modulation.types import Trace
from mioe_engine.training.weights import load_patches
from mioe_ontologies.dataset import Axiom
from mioe_ontologies.errors import InputError, NotFoundError

_TRAINING_PROMPTS_PER_CLASS = 12
_EXAMPLE_SUBJECTS_PER_CLASS = 2


class StudySource:
    def __init__(self, path: Path) -> None:
        self._results = open_study(path)
        self.record = self._results.record
        self._seed = self.record.settings["seed"]
        prompts = [prompt for prompt in self._results.store.read_prompts() if prompt.kind]
        self._training_prompts = {
            # Stored prompts have their answers already, so `list` serves as the answer generator.
            axiom: PromptSampler(axiom_prompts, list, self._seed).sample_training_prompts(
                _TRAINING_PROMPTS_PER_CLASS
            )
            for axiom, axiom_prompts in group_by(prompts, lambda prompt: prompt.axiom).items()
        }
        self.classes = {
            axiom: list_fittable_classes(sample) for axiom, sample in self._training_prompts.items()
        }
        self.layers = list(range(self.record.model.layers))
        has_subject_starts = all(prompt.subject_start is not None for prompt in prompts)
        self.sites = [site for site in SITES if has_subject_starts or site.position != "subject"]
        self.default_site = self.record.trials[0].site
        self.default_layer = median_low(compute_default_layers(len(self.layers), self.default_site.position))
        self.trials = {
            trial.name: trial
            for trial in self._results.trials
            if trial.control not in ("random_model", "label_embedding") and trial.method != "name_swap"
        }
        prompts.sort(key=lambda prompt: prompt.split != "entity_test")
        self.examples = _select_examples(
            (prompt, prompt.text, prompt.kind == "cause") for prompt in prompts if prompt.is_correct
        )

    def load_vectors(
        self, axiom: Axiom, site: Site, engine: Engine, progress: ProgressCallback
    ) -> ConceptVectors:
        """Load the vectors from the study directory, or fit them and cache them there if it is writable."""
        path = get_vectors_path(self._results.path, axiom, site)
        with suppress(InputError):
            return ConceptVectors.load(path, engine.model.info)
        vectors = fit_vectors(
            engine,
            self._training_prompts[axiom],
            self.classes[axiom],
            self.layers,
            self._seed,
            progress,
            site,
        )
        with suppress(OSError):
            vectors.save(path)
        return vectors

    def load_patches(self, trial_name: str, device: str) -> tuple[Patches, Site]:
        if trial_name not in self.trials:
            raise NotFoundError(
                f"Study {self.record.id} has no trial {trial_name!r}. `mioe results` lists its trials."
            )
        trial = self.trials[trial_name]
        return load_patches(self._results, trial, device), trial.site


class ModulationSource:
    def __init__(self, path: Path) -> None:
        results = open_modulation(path)
        self.record = results.record
        self._vectors = {
            axiom: ConceptVectors.load(results.vectors_path(axiom), self.record.model)
            for axiom in dict.fromkeys(concept.axiom for concept in self.record.concepts)
        }
        self.classes = {axiom: vectors.classes for axiom, vectors in self._vectors.items()}
        self.layers = list(next(iter(self._vectors.values())).layers)
        self.default_layer = mode(concept.layer for concept in self.record.concepts)
        self.sites, self.default_site = [self.record.site], self.record.site
        self.trials: tuple[str, ...] = ()
        self.examples = _select_examples(
            (trace, trace.prompt, trace.role in ("other", "member")) for trace in results.traces
        )

    def load_vectors(
        self, axiom: Axiom, site: Site, engine: Engine, progress: ProgressCallback
    ) -> ConceptVectors:
        return self._vectors[axiom]

    def load_patches(self, trial_name: str, device: str) -> tuple[Patches, Site]:
        raise NotFoundError(
            f"Modulation {self.record.id} has no trial {trial_name!r}: only studies have trials. "
            "Open the Lab on a study from `mioe run`."
        )


def open_lab_source(path: Path) -> StudySource | ModulationSource:
    return ModulationSource(path) if (path / RECORD_FILENAME).is_file() else StudySource(path)


def _select_examples(candidates: Iterable[tuple[Prompt | Trace, str, bool]]) -> list[Example]:
    """Select a few subjects per class from `(record, text, is_target)` tuples, preferring those with both kinds."""
    by_class: dict[tuple[Axiom, tuple[str, ...]], dict[str, dict[bool, Example]]] = {}
    for record, text, is_target in candidates:
        by_kind = by_class.setdefault((record.axiom, record.classes), {}).setdefault(record.subject, {})
        if is_target not in by_kind:
            fields = {
                key: getattr(record, key) for key in ("axiom", "subject", "classes", "relation", "span")
            }
            by_kind[is_target] = Example(text=text, is_target=is_target, **fields)
    return [
        by_kind[is_target]
        for by_subject in by_class.values()
        for by_kind in nlargest(
            _EXAMPLE_SUBJECTS_PER_CLASS,
            (examples for examples in by_subject.values() if True in examples),
            key=len,
        )
        for is_target in sorted(by_kind, reverse=True)
    ]
