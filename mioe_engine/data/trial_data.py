"""The training and held-out pairs of each trial, with its control applied."""

import hashlib
import random
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from mioe_engine.config.method_traits import get_method_traits
from mioe_engine.config.study import Study
from mioe_engine.core.types import PROMPT_KIND_NAMES, Kind, Pair, Prompt, Trial
from mioe_engine.data.name_substitution import swap_names
from mioe_engine.data.pair_sampling import PairSampler, create_pair_samplers
from mioe_engine.data.target_attribute import format_class_noun
from mioe_ontologies.dataset import Axiom, DatasetClass
from mioe_ontologies.errors import InputError

Classes = tuple[str, ...]
"""The names of the classes of one subject."""

_TEST_CLASS_FRACTION = 1 / 4
_VALIDATION_CLASS_FRACTION = 1 / 6
_MIN_TRAINING_CLASSES = 2


@dataclass(frozen=True)
class TrialData:
    prompts: list[Prompt]
    """The training prompts that can be sources."""
    training_pairs: list[Pair]
    held_out_pairs: dict[int, Pair]
    """Keyed by row index in the study's pairs."""
    permutation: Mapping[Classes, Classes] = field(default_factory=dict)
    """Under `permuted_labels`, the classes whose labels a source with the key's classes is trained to give."""
    _pairs_by_kinds: dict[frozenset[Kind], list[Pair]] = field(default_factory=dict)

    def get_training_pairs(self, kinds: Sequence[Kind]) -> list[Pair]:
        """Return the training pairs whose base prompt has one of `kinds`."""
        if (key := frozenset(kinds)) not in self._pairs_by_kinds:
            self._pairs_by_kinds[key] = [pair for pair in self.training_pairs if pair.base.kind in key]
        return self._pairs_by_kinds[key]


class ClassSplit(NamedTuple):
    """The names of the classes that `held_out_classes` excludes from fitting, by the pairs that they are scored on."""

    test: frozenset[str]
    validation: frozenset[str]


def split_classes(classes: Collection[Classes], seed: int) -> ClassSplit:
    """Select disjoint test and validation `classes`. Three classes are too few to have a validation class.

    They are at opposite ends of an order by hash, so that no class changes sides if the filter removes others.
    """
    ordered = sorted(classes, key=lambda names: hashlib.sha256(f"{seed} {names}".encode()).digest())
    test_count = max(1, round(_TEST_CLASS_FRACTION * len(ordered)))
    validation_count = max(1, round(_VALIDATION_CLASS_FRACTION * len(ordered)))
    test = frozenset(chain.from_iterable(ordered[:test_count]))
    remaining = ordered[test_count + _MIN_TRAINING_CLASSES :]
    return ClassSplit(test, frozenset(chain.from_iterable(remaining[-validation_count:])) - test)


def _is_pair_in_class_split(pair: Pair, split: ClassSplit) -> bool:
    """Return whether `held_out_classes` keeps `pair`. Only test pairs involve a class that is only in `split.test`."""
    classes = pair.base.classes + pair.source.classes
    if pair.base.split == "train":
        return split.test.isdisjoint(classes) and split.validation.isdisjoint(classes)
    if pair.base.split.endswith("_test"):
        return not split.test.isdisjoint(pair.source.classes)
    has_validation_source = not split.validation.isdisjoint(pair.source.classes)
    return has_validation_source and (split.test - split.validation).isdisjoint(classes)


def build_trial_data(
    trial: Trial, pairs: Sequence[Pair], sampler: PairSampler, seed: int, has_validation_classes: bool = True
) -> TrialData:
    """Select the `pairs` of the axiom of `trial`, and apply its control and position.

    `seed` is the study's seed, not the trial's, so that all methods and repeats get the same control.
    Without `has_validation_classes`, validation and test pairs have the same held-out classes.
    """
    prompts = [prompt for prompt in sampler.sources if prompt.split == "train"]
    trial_pairs = {index: pair for index, pair in enumerate(pairs) if pair.base.axiom == trial.axiom}
    classes = sorted({prompt.classes for prompt in prompts})
    random.Random(f"{seed} {trial.control}").shuffle(classes)
    if trial.control in ("permuted_labels", "held_out_classes") and len(classes) <= _MIN_TRAINING_CLASSES:
        raise InputError(
            f"The control {trial.control} needs {_MIN_TRAINING_CLASSES + 1} {trial.axiom} classes or target "
            f"values that pass the filter; there are {len(classes)}. Add classes to run it."
        )

    permutation = {}
    if trial.control == "permuted_labels":
        # A cyclic permutation has no fixed point, so no class keeps its label.
        permutation = dict(zip(classes, [*classes[1:], classes[0]], strict=True))
        trial_pairs = {
            index: relabeled_pair
            for index, pair in trial_pairs.items()
            if (relabeled_pair := sampler.relabel_pair(pair, permutation))
        }
    if trial.control == "held_out_classes":
        if has_validation_classes:
            split = split_classes(classes, seed)
        else:
            names = frozenset(chain(*classes[: max(1, round(_TEST_CLASS_FRACTION * len(classes)))]))
            split = ClassSplit(names, names)
        held_out_names = split.test | split.validation
        prompts = [prompt for prompt in prompts if held_out_names.isdisjoint(prompt.classes)]
        trial_pairs = {
            index: pair for index, pair in trial_pairs.items() if _is_pair_in_class_split(pair, split)
        }
    if trial.position == "last":
        prompts = [prompt for prompt in prompts if prompt.kind == "cause"]
        trial_pairs = {
            index: converted_pair
            for index, pair in trial_pairs.items()
            if (converted_pair := sampler.convert_to_last_token_pair(pair))
        }
    return TrialData(
        prompts,
        [pair for pair in trial_pairs.values() if pair.base.split == "train"],
        {index: pair for index, pair in trial_pairs.items() if pair.base.split != "train"},
        permutation,
    )


def _validate_trial_data(
    trial: Trial, data: TrialData, trains_on: Sequence[Kind], target: str | None
) -> None:
    """Raise `InputError` unless `data` has a test pair, and a training pair of each kind in `trains_on`."""
    condition_clause = f" under {trial.control}" if trial.control else ""
    condition_clause += " at position last" if trial.position == "last" else ""
    class_noun = format_class_noun(target)
    if not any(pair.base.split.endswith("_test") for pair in data.held_out_pairs.values()):
        raise InputError(
            f"No {trial.axiom} test pair remains{condition_clause}: too few held-out prompts pass the filter, or the "
            f"{class_noun} overlap. Use a larger model, other classes, or more subjects and templates."
        )
    for kind in trains_on:
        if not data.get_training_pairs([kind]):
            raise InputError(
                f"{trial.method} trains on {kind.title()} pairs, but the filter leaves no {trial.axiom} "
                f"{PROMPT_KIND_NAMES[kind]} prompt to build one from{condition_clause}. Use a larger model, "
                f"more {class_noun}, or more {PROMPT_KIND_NAMES[kind]} templates."
            )


def get_data_key(trial: Trial) -> Hashable:
    """Return a key that is equal for trials with the same `TrialData`."""
    return (
        trial.axiom,
        (trial.fitted_trial or trial).control,
        trial.position == "last",
        trial.method == "name_swap",
    )


@dataclass
class StudyData:
    """The filtered prompts and sampled pairs of a study."""

    prompts: list[Prompt]
    pairs: list[Pair]
    classes: list[DatasetClass]
    tokenizer: Any
    seed: int
    chat: bool = False
    has_validation_classes: bool = True
    """False for a study stored before format version 5."""
    _trial_data_cache: dict[Hashable, TrialData] = field(default_factory=dict)

    @cached_property
    def samplers(self) -> dict[Axiom, PairSampler]:
        return create_pair_samplers(self.prompts, self.classes, self.tokenizer, self.seed)

    @cached_property
    def _prompt_indices(self) -> dict[int, int]:
        return {id(prompt): index for index, prompt in enumerate(self.prompts)}

    def get_prompt_index(self, prompt: Prompt) -> int:
        """Return the index of `prompt` in `prompts`, which is its row in prompts.parquet."""
        return self._prompt_indices[id(prompt)]

    def get_trial_data(self, trial: Trial) -> TrialData:
        """Return the data of `trial`. It is cached, because many trials have the same data."""
        if (key := get_data_key(trial)) not in self._trial_data_cache:
            data = build_trial_data(
                trial, self.pairs, self.samplers[trial.axiom], self.seed, self.has_validation_classes
            )
            if trial.method == "name_swap":
                pairs = swap_names(self.tokenizer, list(data.held_out_pairs.values()), self.chat)
                data = replace(data, held_out_pairs=dict(zip(data.held_out_pairs, pairs, strict=True)))
            self._trial_data_cache[key] = data
        return self._trial_data_cache[key]

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle without the caches, which a Ray worker rebuilds."""
        arguments = self.prompts, self.pairs, self.classes, self.tokenizer, self.seed
        return StudyData, (*arguments, self.chat, self.has_validation_classes)


def select_runnable_trials(
    study: Study, trials: Sequence[Trial], data: StudyData
) -> tuple[list[Trial], list[str]]:
    """Return the `trials` that have enough data, and why the others are skipped.

    Only a control that the user did not request is skipped. Any other trial without data raises `InputError`.
    """
    runnable_trials, notes = [], {}
    for trial in trials:
        trains_on = get_method_traits(trial.method).trains_on
        try:
            _validate_trial_data(trial, data.get_trial_data(trial), trains_on, study.target)
        except InputError as error:
            if not trial.control or study.is_control_requested(trial.control):
                raise
            notes[trial.axiom, trial.control] = f"Skipped {trial.control} for {trial.axiom}. {error}"
        else:
            runnable_trials.append(trial)
    return runnable_trials, list(notes.values())
