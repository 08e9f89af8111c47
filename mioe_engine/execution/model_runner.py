"""The tasks of a study that need the model. They write no files, so they can run on any machine."""

import gc
from collections.abc import Sequence
from typing import Any

import torch

from mioe_engine.config.study import Study
from mioe_engine.core.events import Event, MessageCallback
from mioe_engine.core.types import ModelInfo, Pair, Prompt, Trial
from mioe_engine.data.class_index import ClassIndex
from mioe_engine.data.trial_data import StudyData
from mioe_engine.engines.base import Engine
from mioe_engine.engines.factory import create_engine
from mioe_engine.inference.decoding import Decoder
from mioe_engine.inference.evaluation import PairOutcome, evaluate_group, generate_answers
from mioe_engine.inference.graded_scores import CleanStates
from mioe_engine.models.loading import LanguageModel, create_random_model, load_model
from mioe_engine.training.control_patches import LabelBinder, needs_labels
from mioe_engine.training.trial_state import TrialState
from mioe_ontologies.dataset import Axiom, DatasetClass


class ModelRunner:
    """Owns the model, which it loads on first use. A method that takes `send_message` first is a task."""

    study_data: StudyData
    """Set by the executor after the pairs are sampled."""

    def __init__(
        self,
        study: Study,
        model: ModelInfo,
        classes: list[DatasetClass],
        trials: Sequence[Trial],
        checkpoint_seconds: float | None = None,
    ) -> None:
        self.model, self.trials, self.published_saes = model, trials, study.published_saes
        self.study, self._classes, self.checkpoint_seconds = study, classes, checkpoint_seconds
        self._class_indexes: dict[Axiom, ClassIndex] = {}
        self._loaded_models: dict[bool, LanguageModel] = {}
        self._engine: Engine | None = None
        self._clean_states: CleanStates = {}

    def load_tokenizer(self, send_message: MessageCallback) -> Any:
        return self.get_engine(send_message, self.trials[0].uses_random_model).model.tokenizer

    def verify_engine(self, send_message: MessageCallback, prompts: Sequence[Prompt]) -> None:
        self.get_engine(send_message).verify_logits(prompts)

    def generate_unpatched(self, send_message: MessageCallback, prompts: Sequence[Prompt]) -> list[Prompt]:
        """Return `prompts`, which must share one axiom, with their clean-run outputs."""
        decoder = Decoder(self.get_engine(send_message), self.study.max_answer_tokens)
        return generate_answers(decoder, prompts, self.get_class_index(prompts[0].axiom), send_message)

    def generate_patched(
        self, send_message: MessageCallback, states: Sequence[TrialState]
    ) -> dict[Trial, list[PairOutcome]]:
        """Return one outcome per held-out pair for each of `states`, which must have one `get_data_key`."""
        trial = states[0].trial
        decoder = Decoder(
            self.get_engine(send_message, trial.uses_random_model), self.study.max_answer_tokens
        )
        pairs = list(self.study_data.get_trial_data(trial).held_out_pairs.values())
        for state in states:
            state.reset_rng()
        class_index = self.get_class_index(trial.axiom)

        def evaluate_states(
            states: Sequence[TrialState], pairs: Sequence[Pair]
        ) -> dict[Trial, list[PairOutcome]]:
            group = {state.trial: state.intervention.patches for state in states}
            return evaluate_group(decoder, group, pairs, class_index, send_message, self._clean_states)

        shared_states = [state for state in states if not needs_labels(state.patches)]
        outcomes = evaluate_states(shared_states, pairs) if shared_states else {}
        binder = LabelBinder(decoder.engine.model, class_index)
        for state in (state for state in states if state not in shared_states):
            by_index: dict[int, PairOutcome] = {}
            for patches, indices in binder.group_sources(state.patches, [pair.source for pair in pairs]):
                state.patches = dict(patches)
                class_outcomes = evaluate_states([state], [pairs[index] for index in indices])
                by_index.update(zip(indices, class_outcomes[state.trial], strict=True))
            outcomes[state.trial] = [by_index[index] for index in range(len(pairs))]
        return outcomes

    def get_engine(self, send_message: MessageCallback, random_weights: bool = False) -> Engine:
        """Return an engine on the pretrained model, or with `random_weights`. Only one model is held at a time."""
        if random_weights not in self._loaded_models:
            if self._loaded_models:
                self._loaded_models.clear()
                self.release_engine()
            send_message(Event(f"load {self.model.name}", 0, 1))
            self._loaded_models[random_weights] = (
                create_random_model(self.model, self.study.seed) if random_weights else load_model(self.model)
            )
            send_message(Event(f"load {self.model.name}", 1, 1))
        if self._engine is None:
            trials = [trial for trial in self.trials if trial.uses_random_model == random_weights]
            layers = {layer for trial in trials for layer in trial.layers}
            components = {trial.component for trial in trials}
            self._engine = create_engine(self.study, self._loaded_models[random_weights], layers, components)
        return self._engine

    def release_engine(self) -> None:
        """Free the engine's memory immediately, since the next engine's budget depends on the free memory."""
        self._engine = None
        self._clean_states.clear()
        gc.collect()
        torch.cuda.empty_cache()

    def get_class_index(self, axiom: Axiom) -> ClassIndex:
        if axiom not in self._class_indexes:
            self._class_indexes[axiom] = ClassIndex(self._classes, axiom)
        return self._class_indexes[axiom]
