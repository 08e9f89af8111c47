"""Counts of the tokens that a study passes through the model. Only the tokenizer is needed."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from operator import eq, itemgetter
from statistics import fmean
from typing import Any

from mioe_engine.config.method_traits import get_method_traits
from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import KINDS, POSITIONS, Control, Kind, Position, Row, Trial
from mioe_engine.data.pair_sampling import get_requested_pair_count
from mioe_engine.data.tokenization import encode_prompts, tokenize_texts
from mioe_engine.execution.trial_groups import get_batch_key, group_trials, is_trained
from mioe_engine.study.cost.schedule import Schedule
from mioe_engine.study.plan import StudyPlan
from mioe_ontologies.dataset import CONTEXT, SPLITS, Axiom, Split

_ASSUMED_FILTER_PASS_RATE = 0.55
"""The true fraction of prompts that the model answers correctly is unknown without its weights."""
_PADDING_FACTOR = 1.25
"""The ratio of the longest prompt in a padded batch to the mean length."""
_MAX_SAMPLED_PROMPTS = 64
_DISTANCE_PROMPTS = 300
"""The clean prompts of each kind whose activations a trial's distances read."""
_PROBE_TOKENS, _PROBE_ANSWER_TOKENS = 70, 20
"""For one pair of the bundled catalogue: the distinct tokens in its entailment probes, and those that need logits."""


@dataclass(frozen=True)
class TokenStats:
    """Prompt counts by split, and mean lengths in tokens, for the prompts of one kind."""

    counts: Counter[str]
    length: float
    unshared_length: float
    """Excludes the longest prefix shared with a preceding prompt, which replay caches."""
    suffix_lengths: dict[Position, float]
    """From the first patched token to the end."""
    answer_length: float

    @property
    def decode_steps(self) -> float:
        """A hit is decided by the token after the answer, and most misses by their first token."""
        return 1.1 + _ASSUMED_FILTER_PASS_RATE * self.answer_length


@dataclass
class Workload:
    block_tokens: float = 0
    """Tokens × transformer blocks. A backward pass through frozen weights counts as one more forward pass."""
    head_tokens: float = 0
    """Tokens through the output head, counted in the same way."""
    cached_tokens: float = 0
    """Tokens that the engine would hold in an unlimited cache."""
    peak_block_tokens: float = 0
    """The maximum tokens × blocks whose activations one training pass keeps for its backward pass."""
    sae_latents: float = 0
    """Tokens × latents that the encoders and decoders of published SAEs process."""


def compute_token_stats(
    rows: list[Row], tokenizer: Any, max_answer_tokens: int, chat: bool = False
) -> TokenStats:
    """Tokenize a seeded sample of `rows`."""
    # In sorted order, a prompt's longest shared prefix is with its predecessor, so a sample suffices.
    rows = sorted(rows, key=itemgetter("prompt"))
    indices = random.Random(0).sample(range(len(rows)), min(len(rows), _MAX_SAMPLED_PROMPTS))
    prompts = encode_prompts(tokenizer, [rows[index] for index in indices], chat)
    predecessors = encode_prompts(tokenizer, [rows[index - 1] for index in indices], chat)
    shared_length = fmean(
        sum(takewhile(bool, map(eq, prompt.tokens, predecessor.tokens, strict=False))) if index else 0
        for index, prompt, predecessor in zip(indices, prompts, predecessors, strict=True)
    )
    length = fmean(len(prompt.tokens) for prompt in prompts)
    answers = [" " + prompt.answers[0] if prompt.answers else "" for prompt in prompts]
    answer_lengths = [len(tokens) for tokens, _ in tokenize_texts(tokenizer, answers)]
    return TokenStats(
        counts=Counter(map(itemgetter("split"), rows)),
        length=length,
        unshared_length=length - shared_length,
        suffix_lengths={
            position: length - fmean(prompt.get_positions(position).start for prompt in prompts)
            for position in POSITIONS
        },
        answer_length=fmean(min(answer_length, max_answer_tokens) for answer_length in answer_lengths),
    )


class WorkloadCounter:
    """Adds the stages of `plan` to `workload`."""

    def __init__(self, plan: StudyPlan, schedule: Schedule, tokenizer: Any) -> None:
        self.workload = Workload()
        self._plan, self._schedule, self._depth = plan, schedule, plan.model.layers
        self._stats = {
            (axiom, kind): compute_token_stats(
                kind_rows, tokenizer, plan.study.max_answer_tokens, plan.study.chat
            )
            for axiom, rows in plan.sample.rows.items()
            for kind, kind_rows in group_by(rows, _get_row_kind).items()
        }

    def add_clean_runs(self, include_filter: bool) -> None:
        workload = self.workload
        for (axiom, kind), tokens in self._stats.items():
            is_filtered = bool(kind) and include_filter
            prompt_count = tokens.counts.total() * (1 if is_filtered else _ASSUMED_FILTER_PASS_RATE)
            decode_count = prompt_count * tokens.decode_steps if is_filtered else 0
            if self._plan.engine == "replay":  # The prompts are cached once, with or without the filter.
                cached_count = prompt_count * (tokens.unshared_length + tokens.decode_steps - 1)
                workload.cached_tokens += cached_count
                workload.block_tokens += self._depth * cached_count
            else:
                # The KL of an Iso pair needs one more clean run for each token of its answer.
                held_out_count = sum(
                    self._count_pairs(axiom, split, "iso") for split in SPLITS if split != "train"
                )
                kl_count = min(held_out_count, prompt_count) * tokens.answer_length if kind == "iso" else 0
                workload.block_tokens += (
                    self._depth * (decode_count + kl_count) * _PADDING_FACTOR * tokens.length
                )
            workload.head_tokens += decode_count

    def add_trials(self, trials: Sequence[Trial]) -> None:
        started = [trial for trial in trials if trial in self._schedule.step_fractions]
        for group in group_trials(started, self._plan.study.trials_per_pass):
            # The trials that share a pass keep their activations at the same time.
            for pass_trials in group_by(group, get_batch_key).values():
                kept_tokens = sum(
                    max(self._add_pairs(trial, kind) for kind in KINDS) for trial in pass_trials
                )
                self.workload.peak_block_tokens = max(self.workload.peak_block_tokens, kept_tokens)

    def add_entailment(self) -> None:
        """Add each set of questions: the clean runs of its bases and references, and each trial's patched runs."""
        study, pair_counts = self._plan.study, Counter[tuple[Axiom, Control | None]]()
        for trial, fraction in self._schedule.step_fractions.items():
            if fraction < 1 or trial.position == "last":
                continue
            test_count = study.entailment_pairs if trial in self._schedule.selected else 0
            pair_count = min(test_count, self._count_pairs(trial.axiom, "entity_test", "cause")) + min(
                study.entailment_validation_pairs, self._count_pairs(trial.axiom, "entity_val", "cause")
            )
            self._add_probes(pair_count, self._depth - trial.layers[0])
            key = trial.axiom, (trial.fitted_trial or trial).control
            pair_counts[key] = max(pair_counts[key], math.ceil(pair_count))
        self._add_probes(2 * pair_counts.total(), self._depth)

    def _add_probes(self, prefix_count: float, patched_depth: int) -> None:
        self.workload.block_tokens += prefix_count * (self._depth * _PROBE_TOKENS + patched_depth)
        self.workload.head_tokens += prefix_count * _PROBE_ANSWER_TOKENS

    def _count_pairs(self, axiom: Axiom, split: Split, kind: Kind) -> float:
        base_count = self._stats[axiom, kind].counts[split] if (axiom, kind) in self._stats else 0
        source_count = sum(value.counts[split] for key, value in self._stats.items() if key[0] == axiom)
        requested_count = get_requested_pair_count(
            self._plan.study, self._plan.model.name, axiom, split, kind
        )
        return min(requested_count, _ASSUMED_FILTER_PASS_RATE**2 * base_count * source_count)

    def _add_pairs(self, trial: Trial, kind: Kind) -> float:
        """Add the pairs of `kind` in `trial`. Return the tokens × blocks that a batch of them keeps for backward."""
        if not (tokens := self._stats.get((trial.axiom, kind))):
            return 0
        plan, workload, fraction = self._plan, self.workload, self._schedule.step_fractions[trial]
        counts = {split: self._count_pairs(trial.axiom, split, kind) for split in SPLITS}
        scored_count = sum(counts.values()) - counts["train"] if fraction == 1 else 0
        validated_count = self._schedule.rung_counts[trial] * (counts["entity_val"] + counts["context_val"])
        trains_on = get_method_traits(trial.method).trains_on if is_trained(trial) else ()
        trained_count = batch_size = 0.0
        if kind in trains_on and counts["train"]:
            study = plan.study.apply_trial_overrides(trial)
            epoch_size = math.ceil(sum(self._count_pairs(trial.axiom, "train", other) for other in trains_on))
            batch_size = min(study.batch_size, epoch_size)
            step_count = fraction * study.count_training_steps(epoch_size)
            trained_count = step_count * batch_size * counts["train"] / epoch_size
        forward_tokens, backward_tokens, scoring_tokens = _count_block_tokens_per_pair(plan, trial, tokens)
        workload.block_tokens += (trained_count + validated_count) * forward_tokens
        workload.block_tokens += trained_count * backward_tokens + scored_count * scoring_tokens
        distance_count = _DISTANCE_PROMPTS if scored_count else 0
        prompt_count = _ASSUMED_FILTER_PASS_RATE * tokens.counts.total()
        if plan.engine == "general":
            # Each distinct base and source runs once through the lower blocks, and is then cached.
            pair_count = min(trained_count, counts["train"]) + scored_count + distance_count
            clean_tokens = min(pair_count, prompt_count) * tokens.length
            workload.block_tokens += 2 * (trial.layers[-1] + 1) * clean_tokens
            workload.cached_tokens += clean_tokens
        elif plan.engine == "pyvene":
            clean_tokens = min(distance_count, prompt_count) * _PADDING_FACTOR * tokens.length
            workload.block_tokens += 2 * len(trial.layers) * self._depth * clean_tokens
        workload.head_tokens += (2 * trained_count + validated_count) * tokens.answer_length
        workload.head_tokens += scored_count * tokens.decode_steps
        workload.sae_latents += _count_sae_latents(plan, trial, kind, tokens, scored_count)
        return batch_size * backward_tokens


def _count_sae_latents(
    plan: StudyPlan, trial: Trial, kind: Kind, tokens: TokenStats, scored_count: float
) -> float:
    """Return the tokens × latents of selecting latents and of scoring `scored_count` pairs of `kind`."""
    if not get_method_traits(trial.method).uses_sae:
        return 0
    latent_count = sum(
        sae.latent_count
        for sae in plan.study.published_saes
        if sae.component == trial.component and sae.layer in trial.layers
    )
    # An interchange encodes two vectors and decodes one. Restoring the error takes a second interchange, and
    # selection encodes each training target twice.
    vector_count = scored_count * (6 if trial.method == "sae_restored" else 3)
    vector_count += 2 * _ASSUMED_FILTER_PASS_RATE * tokens.counts["train"] if kind == "cause" else 0
    subject_length = tokens.suffix_lengths["subject"] - tokens.suffix_lengths["subject_last"] + 1
    return latent_count * vector_count * (subject_length if trial.position == "subject" else 1)


def _count_block_tokens_per_pair(
    plan: StudyPlan, trial: Trial, tokens: TokenStats
) -> tuple[float, float, float]:
    """Return the tokens × blocks of one pair's forward pass, backward pass and scoring."""
    depth = plan.model.layers
    upper_depth = depth - trial.layers[0] - (1 if trial.component == "residual" else 0)
    if plan.engine == "replay":  # Only tokens from the site onward are recomputed, and only above the patch.
        suffix_length = tokens.suffix_lengths[trial.position]
        training_tokens = upper_depth * (suffix_length + tokens.answer_length - 1)
        return (
            training_tokens,
            training_tokens,
            upper_depth * suffix_length + depth * (tokens.decode_steps - 1),
        )
    length = _PADDING_FACTOR * tokens.length
    if (
        plan.engine == "general"
    ):  # A decoded token makes a new sequence, which also runs through the lower blocks.
        return (
            upper_depth * length,
            upper_depth * length,
            (upper_depth + depth * (tokens.decode_steps - 1)) * length,
        )
    # pyvene runs both the base and the source through every block.
    return 2 * depth * length, upper_depth * length, tokens.decode_steps * 2 * depth * length


def _get_row_kind(row: Row) -> Kind | None:
    if row["relation"] == CONTEXT:
        return None
    return "cause" if row["relation"] == (row.get("target") or row["axiom"]) else "iso"
