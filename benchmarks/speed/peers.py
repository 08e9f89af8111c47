"""The fastest known baselines for a training step: skipping lower layers, and TransformerLens's `fit_das`."""

import json
import math
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from mioe_engine import Study, Trial
from mioe_engine.core.types import Pair, Tokens
from mioe_engine.engines.base import Engine, list_teacher_forced_inputs
from mioe_engine.models.loading import LanguageModel

from .baseline import SubspaceOperator, create_initial_subspace
from .timing import Job, Stopwatch

_MAX_LOSS_ERROR = 1e-4


class LayerSkippingBaseline:
    """Stock transformers code that runs only the blocks above the patch, on every token. It needs Llama's layout.

    The inputs of those blocks and the sources' vectors are cached, and not timed. It has mioe's subspace operator,
    right padding without a mask, and logits for answers only.
    """

    title = "Skipping lower layers"

    def __init__(self, model: LanguageModel, study: Study, trials: Sequence[Trial]) -> None:
        self._model = model
        self._patches = [
            create_initial_subspace(model.info.width, trial, study).to(model.device) for trial in trials
        ]
        self._operators = [SubspaceOperator(patch, uses_mioe_operator=True) for patch in self._patches]

    def create_training_job(self, pairs: Sequence[Pair]) -> Job:
        """Return a job that runs one step of each trial, and returns their losses."""
        network, create_indices = self._model.network, self._model.create_index_tensor
        base_outputs = self._compute_block_outputs(list_teacher_forced_inputs(pairs))
        source_outputs = self._compute_block_outputs([pair.source.tokens_through_site for pair in pairs])
        rows = create_indices(range(len(pairs)))
        base_sites = rows, create_indices([pair.base.site for pair in pairs])
        source_sites = rows, create_indices([pair.source.site for pair in pairs])
        answer_rows, answer_positions, targets = create_indices(
            [
                (row, len(pair.base.tokens) - 1 + offset, token)
                for row, pair in enumerate(pairs)
                for offset, token in enumerate(pair.target)
            ]
        ).T

        def run_steps() -> list[float]:
            losses = []
            for patch, operator in zip(self._patches, self._operators, strict=True):
                (layer,) = patch.trial.layers
                bases, sources = base_outputs[layer], source_outputs[layer]
                vectors = patch(bases[base_sites].float(), sources[source_sites].float()).to(bases.dtype)
                with self._skip_blocks(layer + 1):
                    output = network.model(
                        inputs_embeds=bases.index_put(base_sites, vectors), use_cache=False
                    )
                logits = network.lm_head(output.last_hidden_state[answer_rows, answer_positions])
                operator.update_parameters(loss := cross_entropy(logits.float(), targets))
                losses.append(loss.item())
            return losses

        return Job(run_steps)

    @torch.no_grad()
    def _compute_block_outputs(self, sequences: Sequence[Tokens]) -> list[Tensor]:
        tokens = pad_sequence(list(map(self._model.create_index_tensor, sequences)), batch_first=True)
        decoder, outputs = self._model.network.model, []
        with ExitStack() as hooks:
            for block in decoder.layers:
                hooks.enter_context(block.register_forward_hook(lambda _, __, output: outputs.append(output)))
            decoder(tokens, use_cache=False)
        return outputs

    @contextmanager
    def _skip_blocks(self, block_count: int) -> Iterator[None]:
        decoder = self._model.network.model
        blocks, decoder.layers = decoder.layers, decoder.layers[block_count:]
        try:
            yield
        finally:
            decoder.layers = blocks


@dataclass(frozen=True)
class _LensJob(Job):
    """A job whose `function` takes `profile`, and returns the worker's own measurement."""

    def measure(self, profile: bool = False) -> Stopwatch:
        reply = self.function(profile)
        return Stopwatch(
            profile, self.scale_factor * reply["seconds"], self.scale_factor * reply["matmul_seconds"]
        )


@contextmanager
def start_lens_worker(
    python: Path, model_name: str
) -> Iterator[Callable[[dict[str, Any]], dict[str, float]]]:
    """Start `lens_worker` with the interpreter `python`, and yield a function that sends it one request."""
    command = [python, "-m", f"{__package__}.lens_worker", model_name]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def send_request(request: dict[str, Any]) -> dict[str, float]:
            print(json.dumps(request), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield send_request


def create_lens_job(
    send_request: Callable[[dict[str, Any]], dict[str, float]],
    engine: Engine,
    trials: Sequence[Trial],
    uses_cache: bool,
    pairs: Sequence[Pair],
) -> Job:
    """Return a job that runs one step of `fit_das` for each of `trials`, and checks its loss against `engine`.

    `fit_das` trains on one token, so it gets the first token of each target.
    """
    pairs, layers = (
        [replace(pair, target=pair.target[:1]) for pair in pairs],
        [trial.layers[0] for trial in trials],
    )
    with torch.no_grad():
        logits = engine.compute_target_logits(pairs, {layers[0]: lambda _, source: source})
    expected_loss = cross_entropy(logits, torch.tensor([pair.target[0] for pair in pairs])).item()
    records = [
        {"base": pair.base.tokens, "site": pair.base.site, "source": pair.source.tokens_through_site}
        | {"target": pair.target[0]}
        for pair in pairs
    ]

    def run_steps(profile: bool) -> dict[str, float]:
        request = {"pairs": records, "layers": layers, "rank": trials[0].rank}
        reply = send_request(request | {"uses_cache": uses_cache, "profile": profile})
        if not math.isclose(reply["full_loss"], expected_loss, rel_tol=_MAX_LOSS_ERROR):
            raise ValueError(
                f"TransformerLens's loss is {reply['full_loss']}, but mioe's is {expected_loss}."
            )
        return reply

    return _LensJob(run_steps)
