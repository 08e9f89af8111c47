"""Baselines that run an unmodified transformers model through pyvene."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from mioe_engine import Study, Trial
from mioe_engine.core.types import Pair, Prompt, Tokens
from mioe_engine.engines.pyvene_engine import (
    PatchIntervention,
    build_intervenable_model,
    list_block_components,
    pyvene,
)
from mioe_engine.engines.replay.cpu_linear import use_cpu_linear
from mioe_engine.methods.subspace import MDAS

from .timing import Job
from .workloads import Workload, select_evenly_spaced, split_batches

FILTER_BATCH_SIZE, EVALUATION_BATCH_SIZE = 32, 16
"""The defaults in RAVEL's code."""


@dataclass(frozen=True)
class BaselineConfig:
    title: str
    is_trimmed: bool = True
    """Truncate sources at their site, compute only answer logits, and pad each batch to its own maximum length."""
    uses_mioe_operator: bool = False
    uses_cpu_linear: bool = False


BASELINE_CONFIGS = {
    "ravel": BaselineConfig("pyvene, as RAVEL uses it", is_trimmed=False),
    "trimmed": BaselineConfig("pyvene, trimmed"),
    "operator": BaselineConfig("and with mioe's operator", uses_mioe_operator=True),
    "linear": BaselineConfig(
        "and with replay's linear layers too", uses_mioe_operator=True, uses_cpu_linear=True
    ),
}


class SubspaceOperator:
    """A subspace interchange and its optimizer. Both implementations start from the span of `patch`."""

    def __init__(self, patch: MDAS, uses_mioe_operator: bool) -> None:
        self._patch, self._uses_mioe_operator = patch, uses_mioe_operator
        learning_rate = patch.study.learning_rate
        if uses_mioe_operator:
            self.intervention: nn.Module = PatchIntervention(patch)
            trained_module: nn.Module = patch.train()
        else:
            trained_module = self.intervention = pyvene.LowRankRotatedSpaceIntervention(
                embed_dim=patch.width, low_rank_dimension=patch.rank
            ).to(patch.basis.device)
            trained_module.rotate_layer.weight = patch.basis.detach().T
            # pyvene's parameters are Householder reflections, so the same step rotates the subspace twice as far.
            learning_rate /= 2
        self.optimizer = torch.optim.AdamW(trained_module.parameters(), lr=learning_rate, weight_decay=0.0)

    def update_parameters(self, loss: Tensor) -> None:
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        if self._uses_mioe_operator:
            with torch.no_grad():
                self._patch.after_step(0.0)


def create_initial_subspace(width: int, trial: Trial, study: Study) -> MDAS:
    """Return the same initial subspace that `study` uses for `trial`."""
    torch.manual_seed(study.seed)
    return MDAS(width, trial, study)


class Baseline:
    def __init__(self, config: BaselineConfig, workload: Workload, study: Study) -> None:
        self._config, self._model, self._classes = config, workload.model, workload.classes
        # RAVEL pads every batch to the maximum length over all prompts.
        self._min_padded_length = (
            0 if config.is_trimmed else max(len(prompt.tokens) for prompt in workload.prompts)
        )
        self._study = study
        self._generate_kwargs = {
            "max_new_tokens": study.max_answer_tokens,
            "do_sample": False,
            "pad_token_id": self._model.tokenizer.eos_token_id,
        }

    def prepare_trial(self, trial: Trial) -> Self:
        """Create the intervention for `trial`, and wrap the model once for all of its steps."""
        network, info = self._model.network, self._model.info
        patch = create_initial_subspace(info.width, trial, self._study).to(info.device)
        self.operator = SubspaceOperator(patch, self._config.uses_mioe_operator)
        self._intervenable = build_intervenable_model(
            network, list_block_components(network), {trial.layers[0]: self.operator.intervention}
        )
        return self

    def run_step(self, pairs: Sequence[Pair]) -> float:
        """Run one optimizer step on `pairs`, and return its loss."""
        is_trimmed = self._config.is_trimmed
        sequences = [pair.base.tokens + pair.target[: -1 if is_trimmed else None] for pair in pairs]
        min_length = 0 if is_trimmed else self._min_padded_length + max(len(pair.target) for pair in pairs)
        base_inputs, offsets = self._build_inputs(sequences, min_length, pad_left=not is_trimmed)
        answer_mask = torch.zeros(base_inputs["input_ids"].shape, dtype=torch.bool)
        for row, pair, offset in zip(answer_mask, pairs, offsets, strict=True):
            row[offset + len(pair.base.tokens) - 1 :][: len(pair.target)] = True
        answer_mask = answer_mask.to(self._model.device)
        if is_trimmed:
            base_inputs |= {"logits_to_keep": answer_mask, "use_cache": False}
        with self._get_linear_context():
            logits = self._intervenable(base_inputs, *self._build_source_arguments(pairs, offsets))[1].logits
        targets = self._model.create_index_tensor([token for pair in pairs for token in pair.target])
        loss = cross_entropy((logits if is_trimmed else logits[answer_mask]).float(), targets)
        self.operator.update_parameters(loss)
        return loss.item()

    @torch.no_grad()
    def compute_clean_hits(self, prompts: Sequence[Prompt]) -> list[bool]:
        """Return whether the unpatched model answers each of `prompts` correctly."""
        inputs, _ = self._build_inputs([prompt.tokens for prompt in prompts], self._min_padded_length)
        del inputs["position_ids"]
        with self._get_linear_context():
            output = self._model.network.generate(**inputs, **self._generate_kwargs)
        return self._match_outputs(inputs, output, [(prompt.kind, prompt.answers) for prompt in prompts])

    @torch.no_grad()
    def compute_patched_hits(self, pairs: Sequence[Pair]) -> list[bool]:
        base_inputs, offsets = self._build_inputs(
            [pair.base.tokens for pair in pairs], self._min_padded_length
        )
        del base_inputs["position_ids"]
        with self._get_linear_context():
            _, output = self._intervenable.generate(
                base_inputs,
                *self._build_source_arguments(pairs, offsets),
                intervene_on_prompt=True,
                **self._generate_kwargs,
            )
        return self._match_outputs(base_inputs, output, [(pair.base.kind, pair.accepted) for pair in pairs])

    def create_activation_job(self, prompts: Sequence[Prompt], layer: int) -> Job:
        """Return a job that collects the output of `layer` at the site of each of `prompts`."""
        network, info = self._model.network, self._model.info
        interventions = {layer: pyvene.CollectIntervention(embed_dim=info.width)}
        collector = build_intervenable_model(network, list_block_components(network), interventions)

        @torch.no_grad()
        def collect_activations(batch: Sequence[Prompt]) -> object:
            inputs, sites = self._build_source_inputs(batch)
            return collector(inputs, unit_locations={"sources->base": (None, sites)})[0][1]

        return _create_sampled_job(collect_activations, _batch_by_length(prompts), 1)

    def create_training_job(self, pairs: Sequence[Pair]) -> Job:
        return Job(lambda: self.run_step(pairs))

    def create_sweep_job(self, trials: Sequence[Trial], pairs: Sequence[Pair]) -> Job:
        """Return a job that runs one step of each of `trials`."""
        baselines = [copy(self).prepare_trial(trial) for trial in trials]
        return Job(lambda: [baseline.run_step(pairs) for baseline in baselines])

    def create_filter_job(self, prompts: Sequence[Prompt], batch_count: int = 1) -> Job:
        return _create_sampled_job(self.compute_clean_hits, _batch_by_length(prompts), batch_count)

    def create_evaluation_job(self, pairs: Sequence[Pair], batch_count: int = 1) -> Job:
        batches = split_batches(sorted(pairs, key=lambda pair: len(pair.base.tokens)), EVALUATION_BATCH_SIZE)
        return _create_sampled_job(self.compute_patched_hits, batches, batch_count)

    def _get_linear_context(self) -> Any:
        return use_cpu_linear(self._model.network) if self._config.uses_cpu_linear else nullcontext()

    def _build_source_arguments(
        self, pairs: Sequence[Pair], base_offsets: list[int]
    ) -> tuple[list[Any], dict[str, Any]]:
        """Return pyvene's `sources` and `unit_locations` arguments."""
        source_inputs, source_sites = self._build_source_inputs([pair.source for pair in pairs])
        base_sites = _list_padded_sites([pair.base for pair in pairs], base_offsets)
        return [source_inputs], {"sources->base": (source_sites, base_sites)}

    def _build_source_inputs(self, prompts: Sequence[Prompt]) -> tuple[dict[str, Any], list[Any]]:
        is_trimmed = self._config.is_trimmed
        sequences = [prompt.tokens_through_site if is_trimmed else prompt.tokens for prompt in prompts]
        inputs, offsets = self._build_inputs(sequences, self._min_padded_length, pad_left=not is_trimmed)
        if is_trimmed:
            inputs |= {"logits_to_keep": torch.zeros_like(inputs["input_ids"]).bool(), "use_cache": False}
        return inputs, _list_padded_sites(prompts, offsets)

    def _build_inputs(
        self, sequences: Sequence[Tokens], min_length: int, pad_left: bool = True
    ) -> tuple[dict[str, Any], list[int]]:
        """Return a batch padded to at least `min_length`, and the offset of each of `sequences` in its row."""
        length = max(min_length, *map(len, sequences))
        offsets = [length - len(tokens) if pad_left else 0 for tokens in sequences]
        rows = [
            ((0,) * offset + tokens + (0,) * length)[:length]
            for tokens, offset in zip(sequences, offsets, strict=True)
        ]
        inputs = {"input_ids": self._model.create_index_tensor(rows)}
        # Right padding needs no mask, so attention can use its fastest causal kernel.
        if pad_left:
            positions = (
                self._model.create_index_tensor(range(length))
                - self._model.create_index_tensor(offsets)[:, None]
            )
            inputs |= {"attention_mask": (positions >= 0).long(), "position_ids": positions.clamp(min=0)}
        return inputs, offsets

    def _match_outputs(
        self, inputs: dict[str, Any], output: Tensor, kinds_and_answers: list[tuple[Any, Any]]
    ) -> list[bool]:
        texts = self._model.tokenizer.batch_decode(
            output[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True
        )
        return [
            bool(self._classes.get_matcher(kind, answers).match_text(text, finished=True).answer)
            for (kind, answers), text in zip(kinds_and_answers, texts, strict=True)
        ]


def iter_baselines(names: str, workload: Workload, study: Study) -> Iterator[tuple[str, Baseline]]:
    """Yield the title and `Baseline` for each of the comma-separated `names`."""
    for config in (BASELINE_CONFIGS[name] for name in names.split(",") if name):
        yield config.title, Baseline(config, workload, study)


def _list_padded_sites(prompts: Sequence[Prompt], offsets: list[int]) -> list[Any]:
    return [[[offset + prompt.site] for prompt, offset in zip(prompts, offsets, strict=True)]]


def _batch_by_length(prompts: Sequence[Prompt]) -> list[Sequence[Prompt]]:
    return split_batches(sorted(prompts, key=lambda prompt: len(prompt.tokens)), FILTER_BATCH_SIZE)


def _create_sampled_job(
    process_batch: Callable[[Any], object], batches: Sequence[Sequence[Any]], batch_count: int
) -> Job:
    """Return a job that processes `batch_count` evenly spaced `batches`, with a factor that scales to all of them."""
    # A partial last batch is excluded, because it takes longer per item.
    sample = select_evenly_spaced([batch for batch in batches if len(batch) == len(batches[0])], batch_count)
    return Job(lambda: list(map(process_batch, sample)), sum(map(len, batches)) / sum(map(len, sample)))
