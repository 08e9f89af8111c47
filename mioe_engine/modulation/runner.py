"""`run_modulation`: fit concept vectors, sweep α for each concept and store the results."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from itertools import combinations
from pathlib import Path
from statistics import mode

from mioe_engine.config.study import Study
from mioe_engine.core.events import Event, ProgressCallback, ignore_progress
from mioe_engine.core.types import Prompt, Row
from mioe_engine.data.class_index import ClassIndex
from mioe_engine.data.entailment_questions import QuestionBuilder
from mioe_engine.data.prompt_checks import check_prompts
from mioe_engine.engines.base import Engine
from mioe_engine.engines.factory import create_engine
from mioe_engine.inference.decoding import Decoder
from mioe_engine.inference.evaluation import generate_answers
from mioe_engine.models.loading import load_model
from mioe_engine.modulation.alpha_selection import AlphaSearch
from mioe_engine.modulation.alpha_sweep import AlphaSweep
from mioe_engine.modulation.concept_vectors import evaluate_probes, fit_vectors
from mioe_engine.modulation.config import Modulation
from mioe_engine.modulation.entailment import pair_subjects, score_steered_probes
from mioe_engine.modulation.plan import Distances, ModulationPlan, plan_modulation
from mioe_engine.modulation.prompt_sampling import PromptSampler, list_fittable_classes
from mioe_engine.modulation.results import ModulationResults
from mioe_engine.modulation.steering import Steering
from mioe_engine.modulation.store import open_modulation_artifacts, write_modulation
from mioe_engine.modulation.target_builder import TargetBuilder
from mioe_engine.modulation.types import ModulationRecord, Role, SkippedConcept, SweptConcept, Trace
from mioe_engine.storage.answer_cache import AnswerCache
from mioe_engine.storage.artifacts import get_package_versions
from mioe_engine.study.filter_stage import prepare_prompts, report_notes
from mioe_ontologies.dataset import Axiom
from mioe_ontologies.errors import InputError

_PROBE_TEST_PROMPTS_PER_CLASS = 8
_REMEDY = "Use a larger model, other classes, or more subjects and templates."


def run_modulation(
    study: Study,
    modulation: Modulation,
    modulations: Path | str,
    progress: ProgressCallback = ignore_progress,
    *,
    distances: Distances | None = None,
    studies: Path | str | None = None,
) -> ModulationResults:
    """Run `modulation` and store it in a subdirectory of `modulations`, or open that subdirectory if it exists.

    `distances` is the class hierarchy to correlate with the similarity of the concept vectors. Clean-run answers
    stored by the studies in the directory `studies` are reused.
    """
    plan = plan_modulation(study, modulation, distances or {})
    artifacts = open_modulation_artifacts(modulations)
    with artifacts.lock(plan.id) as output_directory:
        if not output_directory.exists():
            _execute_plan(plan, output_directory, Path(studies or modulations), progress)
        artifacts.mark_latest(plan.id)
    return ModulationResults(output_directory)


def _execute_plan(
    plan: ModulationPlan, output_directory: Path, studies_directory: Path, progress: ProgressCallback
) -> None:
    progress(Event(f"load {plan.model.name}", 0, 1))
    engine = create_engine(plan.study, load_model(plan.model), plan.fitted_layers, [plan.site.component])
    answer_cache = AnswerCache(studies_directory, plan.study, plan.model, plan.engine, plan.sample.classes)
    prompt_checks = check_prompts(engine.model.tokenizer, plan.study, plan.sample)
    report_notes(prompt_checks.notes, progress)
    prompts, _ = prepare_prompts(
        plan.study, plan.sample, engine.model.tokenizer, engine.verify_logits, answer_cache
    )
    runs = []
    for axiom in plan.concepts:
        runs.append(_AxiomRun(plan, engine, axiom, prompts, progress))
        runs[-1].sweep_concepts()
    skipped_concepts = [concept for run in runs for concept in run.skipped_concepts]
    runs = [run for run in runs if run.swept_concepts]
    if not runs:
        example = skipped_concepts[0]
        raise InputError(f"No concept can be modulated. For {example.concept!r}, {example.reason}. {_REMEDY}")
    record = ModulationRecord(
        id=plan.id,
        created=datetime.now(UTC),
        model=plan.model,
        engine=plan.engine,
        dataset_hash=plan.sample.dataset_hash,
        settings=plan.settings,
        versions=get_package_versions(),
        classes=plan.sample.classes,
        prompt_checks=prompt_checks,
        concepts=[concept for run in runs for concept in run.swept_concepts],
        skipped=skipped_concepts,
    )
    tables = {
        "traces": [asdict(trace) for run in runs for trace in run.traces],
        "probes": [row for run in runs for row in run.probe_rows],
        "similarities": [row for run in runs for row in run.compute_similarity_rows()],
    }
    if plan.study.entailment:
        tables["questions"] = [row for run in runs for row in run.question_rows]
    write_modulation(output_directory, record, tables, {run.axiom: run.vectors.to_bytes() for run in runs})


class _AxiomRun:
    def __init__(
        self,
        plan: ModulationPlan,
        engine: Engine,
        axiom: Axiom,
        prompts: Sequence[Prompt],
        progress: ProgressCallback,
    ) -> None:
        """Fit the vectors of `axiom` on training subjects, and evaluate the probes on test subjects."""
        self._plan, self._engine, self.axiom, self._progress = plan, engine, axiom, progress
        self._classes = ClassIndex(plan.sample.classes, axiom)
        answer_prompts = partial(
            generate_answers, Decoder(engine, plan.study.max_answer_tokens), classes=self._classes
        )
        axiom_prompts = (prompt for prompt in prompts if prompt.axiom == axiom)
        self._sampler = PromptSampler(axiom_prompts, answer_prompts, plan.study.seed)
        self.swept_concepts: list[SweptConcept] = []
        self.skipped_concepts: list[SkippedConcept] = []
        self.traces: list[Trace] = []
        self.question_rows: list[Row] = []

        self._training_prompts = self._sampler.sample_training_prompts(
            plan.modulation.training_prompts, progress
        )
        if not (class_names := list_fittable_classes(self._training_prompts)):
            raise InputError(f"Fewer than two classes of axiom {axiom} have training subjects. {_REMEDY}")
        self.vectors = fit_vectors(
            engine,
            self._training_prompts,
            class_names,
            plan.fitted_layers,
            plan.study.seed,
            progress,
            plan.site,
        )
        test_prompts = self._sampler.sample_members(
            class_names, "entity_test", "cause", _PROBE_TEST_PROMPTS_PER_CLASS, progress
        )
        self.probe_rows = [
            {"axiom": axiom} | row for row in evaluate_probes(self.vectors, engine, test_prompts, progress)
        ]

    def sweep_concepts(self) -> None:
        concepts = self._plan.concepts[self.axiom]
        for index, concept in enumerate(concepts):
            report_progress = partial(self._progress, Event(f"{self.axiom}: modulate", index, len(concepts)))
            if reason := self._sweep_concept(concept, report_progress):
                if not self._plan.modulation.has_all_concepts:
                    raise InputError(f"Concept {concept!r} cannot be modulated: {reason}. {_REMEDY}")
                self.skipped_concepts.append(SkippedConcept(axiom=self.axiom, concept=concept, reason=reason))

    def compute_similarity_rows(self) -> list[Row]:
        """Return one row per class pair, at the most frequently selected layer."""
        layer = mode(concept.layer for concept in self.swept_concepts)
        cosines = self.vectors.compute_similarities(layer).tolist()
        distances = self._plan.distances.get(self.axiom, {})
        return [
            {"axiom": self.axiom, "layer": layer, "first": first, "second": second}
            | {"similarity": cosines[row][column], "distance": distances.get(first, {}).get(second)}
            for (row, first), (column, second) in combinations(enumerate(self.vectors.classes), 2)
        ]

    def _sweep_concept(self, concept: str, report_progress: Callable[[], None]) -> str | None:
        """Sweep α for `concept` and record the results. If it cannot be swept, return the reason."""
        modulation, sampler = self._plan.modulation, self._sampler
        if concept not in self.vectors.classes:
            return "the class has no training subject"
        steered_concepts = self._plan.concepts[self.axiom] if modulation.together else [concept]
        is_eligible = partial(self._classes.can_pair, steered_concepts)
        sample_non_members = partial(sampler.sample_non_members, concept, is_eligible=is_eligible)
        validation_prompts = sample_non_members("entity_val", "cause", modulation.validation_prompts)
        test_prompts: dict[Role, list[Prompt]] = {
            "other": sample_non_members("entity_test", "cause", modulation.prompts),
            "iso": sample_non_members("entity_test", "iso", modulation.iso_prompts),
            "member": sampler.sample_members([concept], "entity_test", "cause", modulation.member_prompts),
            "member_iso": sampler.sample_members([concept], "entity_test", "iso", modulation.member_prompts),
        }
        if not (validation_prompts and test_prompts["other"]):
            split_name = "test" if validation_prompts else "validation"
            return f"no {split_name} subject of a disjoint class is classified correctly in the clean run"

        builder = TargetBuilder(concept, self._training_prompts, self._classes, self._engine.model.tokenizer)
        steering = Steering(self._engine, self._classes, self._plan.study.max_answer_tokens, self._plan.site)
        alpha_sweep = AlphaSweep(self._engine, steering, self.vectors, modulation, concept, report_progress)
        iso_prompts = sample_non_members(
            "entity_val", "iso", modulation.validation_prompts if modulation.iso_prompts else 0
        )
        search = AlphaSearch(
            alpha_sweep,
            list(map(builder.build_pair, validation_prompts)),
            list(map(builder.build_pair, iso_prompts)),
        )
        layer, candidates = search.select_layer(self._plan.candidate_layers)
        alphas = alpha_sweep.list_test_alphas(layer, candidates)
        test_pairs = {role: list(map(builder.build_pair, prompts)) for role, prompts in test_prompts.items()}
        self.traces += alpha_sweep.compute_traces(test_pairs, layer, alphas)
        self.swept_concepts.append(
            SweptConcept(
                axiom=self.axiom,
                concept=concept,
                layer=layer,
                unit=float(self.vectors.step(concept, layer).norm()),
                known_prompts=sum(
                    prompt.is_correct and concept in prompt.classes for prompt in self._training_prompts
                ),
                alphas=alphas,
                chosen=search.select_alphas(candidates, layer, keep_facts=False),
                validation=candidates,
                min_iso=modulation.min_iso if iso_prompts else None,
                kept=search.select_alphas(candidates, layer, keep_facts=True),
            )
        )
        if self._plan.study.entailment:
            self._score_entailment(alpha_sweep, self.swept_concepts[-1], test_prompts["other"])
        return None

    def _score_entailment(self, sweep: AlphaSweep, concept: SweptConcept, non_members: list[Prompt]) -> None:
        members = self._sampler.sample_members([concept.concept], "entity_test", "cause", len(non_members))
        pairs, chat = pair_subjects(non_members, members), self._plan.study.chat
        prompts = self._sampler.answer_subjects({pair.base.subject for pair in pairs}, "entity_test")
        builder = QuestionBuilder(prompts, self._plan.sample.classes, self._engine.model.tokenizer, chat)
        self.question_rows += score_steered_probes(sweep, concept, builder, pairs, chat)
