"""Batched generation: clean runs for the behavioral filter, and patched runs for scoring."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from mioe_engine.core.events import Event, ProgressCallback, ignore_progress
from mioe_engine.core.types import PROMPT_KIND_NAMES, Pair, Prompt, Trial
from mioe_engine.data.class_index import ClassIndex
from mioe_engine.engines.base import Continuation, Intervention, NextLogits, Patches, map_batches
from mioe_engine.inference.decoding import Completion, Decoder
from mioe_engine.inference.graded_scores import CleanStates, GradedScores, TargetScorer, add_clean_states

_MAX_VERIFICATION_PROMPTS = 3
_PAIRS_PER_BATCH = 768
"""The last decoding steps of a batch have few rows but read all weights, so fewer batches are faster."""


@dataclass(frozen=True, slots=True)
class PairOutcome:
    output: str
    """The greedy completion, through the end of its first phrase."""
    answer_length: int
    """The number of leading output tokens that form an accepted answer, or 0 for a strict miss."""
    is_lenient_hit: bool
    graded_scores: GradedScores


def generate_answers(
    decoder: Decoder,
    prompts: Sequence[Prompt],
    classes: ClassIndex,
    progress: ProgressCallback = ignore_progress,
) -> list[Prompt]:
    """Return `prompts` with the output and answer of a clean run. Prompts that have an output are not rerun."""
    pending_indices = find_pending_indices(prompts)

    def decode_batch(rows: slice) -> list[Completion]:
        batch = [prompts[index] for index in pending_indices[rows]]
        progress(Event(format_filter_stage(batch[0]), rows.start, len(pending_indices)))
        return decoder.decode_clean(
            batch, [classes.get_matcher(prompt.kind, prompt.answers) for prompt in batch]
        )

    answered_prompts = list(prompts)
    for index, completion in zip(
        pending_indices, map_batches(decode_batch, len(pending_indices)), strict=True
    ):
        answered_prompts[index] = replace(
            prompts[index],
            output=completion.text,
            output_tokens=completion.tokens,
            answer_length=completion.answer_length,
            answer=completion.answer,
        )
    return answered_prompts


def find_pending_indices(prompts: Sequence[Prompt]) -> list[int]:
    """Return the indices of `prompts` without an output, sorted by tokens so that common prefixes share a batch."""
    indices = [index for index, prompt in enumerate(prompts) if not prompt.output_tokens]
    return sorted(indices, key=lambda index: prompts[index].tokens)


def format_filter_stage(prompt: Prompt) -> str:
    """Return the `Event.stage` for filtering prompts of the same axiom and kind as `prompt`."""
    return f"filter {prompt.axiom} {PROMPT_KIND_NAMES[prompt.kind]} prompts"


def select_verification_prompts(prompts: list[Prompt]) -> list[Prompt]:
    """Return up to `_MAX_VERIFICATION_PROMPTS` evenly spaced `prompts`, for `Engine.verify_logits`."""
    return prompts[:: len(prompts) // _MAX_VERIFICATION_PROMPTS + 1]


@torch.no_grad()
def evaluate_group(
    decoder: Decoder,
    group: Mapping[Trial, Patches],
    pairs: Sequence[Pair],
    classes: ClassIndex,
    progress: ProgressCallback = ignore_progress,
    clean_states: CleanStates | None = None,
) -> dict[Trial, list[PairOutcome]]:
    """Return each trial's outcome for each of `pairs`. Groups on one model can share `clean_states`."""
    engine, states = decoder.engine, {} if clean_states is None else clean_states
    patched_trials = [trial for trial in group if trial.method != "none"]
    unpatched_trials = [trial for trial in group if trial.method == "none"]
    interventions = [Intervention(group[trial], trial.site) for trial in patched_trials]

    def send_progress(trials: Sequence[Trial], done_count: int) -> None:
        for trial in trials:
            progress(Event("score", done_count, len(pairs), trial))

    def evaluate_unpatched(rows: slice) -> list[PairOutcome]:
        send_progress(unpatched_trials, rows.start)
        compute_logits = engine.create_clean_decoder([pair.base for pair in pairs[rows]])
        return _evaluate_batch(decoder, pairs[rows], classes, compute_logits, None)

    def evaluate_patched(rows: slice) -> list[PairOutcome]:
        send_progress(patched_trials, rows.start // len(interventions))
        # A batch has all trials of few pairs, because those share their clean runs.
        items = [divmod(row, len(interventions)) for row in range(len(pairs) * len(interventions))[rows]]
        indices = [member * len(pairs) + pair_index for pair_index, member in items]
        batch = [pairs[pair_index] for pair_index, _ in items]
        add_clean_states(engine, batch, states)
        decode_group = engine.create_group_decoder(pairs, interventions)

        def compute_logits(continuations: Collection[Continuation]) -> Tensor:
            return decode_group([(indices[row], tokens) for row, tokens in continuations])

        return _evaluate_batch(decoder, batch, classes, compute_logits, states)

    patched = list(map_batches(evaluate_patched, len(pairs) * len(interventions), _PAIRS_PER_BATCH))
    outcomes = {trial: patched[index :: len(patched_trials)] for index, trial in enumerate(patched_trials)}
    if unpatched_trials:
        # Their outputs are those of the clean run, which the engine may have cached.
        unpatched = list(map_batches(evaluate_unpatched, len(pairs), _PAIRS_PER_BATCH))
        outcomes |= dict.fromkeys(unpatched_trials, unpatched)
    return {trial: outcomes[trial] for trial in group}


def evaluate_pairs(
    decoder: Decoder,
    trial: Trial,
    patches: Patches,
    pairs: Sequence[Pair],
    classes: ClassIndex,
    progress: ProgressCallback = ignore_progress,
    clean_states: CleanStates | None = None,
) -> list[PairOutcome]:
    """Return `evaluate_group` for a group of one."""
    return evaluate_group(decoder, {trial: patches}, pairs, classes, progress, clean_states)[trial]


def _evaluate_batch(
    decoder: Decoder,
    pairs: Sequence[Pair],
    classes: ClassIndex,
    compute_logits: NextLogits,
    clean_states: CleanStates | None,
) -> list[PairOutcome]:
    matchers = [classes.get_matcher(pair.base.kind, pair.accepted) for pair in pairs]
    lenient_matchers = list(map(classes.create_lenient_matcher, pairs))
    scorer = TargetScorer(decoder.engine, pairs, compute_logits, clean_states)
    completions = decoder.decode_completions(
        scorer.compute_next_logits, matchers, lambda row, text: lenient_matchers[row].is_complete(text)
    )
    return [
        PairOutcome(completion.text, completion.answer_length, matcher.is_match(completion.text), scores)
        for completion, matcher, scores in zip(
            completions, lenient_matchers, scorer.finish_scores(), strict=True
        )
    ]
