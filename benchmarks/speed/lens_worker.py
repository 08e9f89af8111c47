"""Times steps of TransformerLens's `fit_das`. It runs in its own environment, so it imports nothing from mioe.

Each line of stdin is a JSON request for `LensSweep.run_steps`, and each reply is a line of stdout.
"""

import json
import sys
from contextlib import ExitStack, redirect_stdout
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from torch.optim.optimizer import register_optimizer_step_post_hook
from transformer_lens.model_bridge import TransformerBridge
from transformer_lens.tools.analysis.interchange import collect_activations, fit_das, run_with_intervention
from transformers import DynamicCache

from .timing import Stopwatch


class PaddedPrompts:
    """Prompts whose tokens before `starts` are in a key-value cache, which is filled once."""

    @torch.no_grad()
    def __init__(self, network: Any, sequences: list[list[int]], starts: list[int]) -> None:
        self._network, self._starts = network, torch.tensor(starts)
        suffixes = [torch.tensor(tokens[start:]) for tokens, start in zip(sequences, starts, strict=True)]
        self._tokens = pad_sequence(suffixes, batch_first=True)
        self._last_indices = torch.tensor([len(suffix) - 1 for suffix in suffixes])
        self._prefix_mask = torch.arange(max(starts)) < self._starts[:, None]
        self._keys_and_values = []
        if max(starts):
            prefixes = [
                torch.tensor(tokens[:start]).long() for tokens, start in zip(sequences, starts, strict=True)
            ]
            cache = network.model(pad_sequence(prefixes, batch_first=True), use_cache=True).past_key_values
            self._keys_and_values = [(layer.keys, layer.values) for layer in cache.layers]

    def compute_logits(self, rows: Tensor) -> Tensor:
        """Return the logits of the last token of the prompts at `rows`."""
        tokens, arguments = self._tokens[rows], {"use_cache": False}
        if self._keys_and_values:
            arguments = {
                "past_key_values": DynamicCache(
                    (keys[rows], values[rows]) for keys, values in self._keys_and_values
                ),
                "attention_mask": torch.cat([self._prefix_mask[rows], torch.ones_like(tokens).bool()], 1),
                "position_ids": self._starts[rows, None] + torch.arange(tokens.shape[1]),
            }
        states = self._network.model(tokens, **arguments).last_hidden_state
        return self._network.lm_head(states[torch.arange(len(rows)), self._last_indices[rows]])


class LensSweep:
    def __init__(self, model_name: str, device: str) -> None:
        self._bridge = TransformerBridge.boot_transformers(model_name, device=device).eval()

    def run_steps(
        self, pairs: list[dict[str, Any]], layers: list[int], rank: int, uses_cache: bool, profile: bool
    ) -> dict[str, float]:
        """Run one step at each of `layers`, and return their total `seconds` and `matmul_seconds`.

        `full_loss` is the loss of interchanging the whole vector at the first layer, to compare with other code.
        """
        network, rows = self._bridge.original_model, torch.arange(len(pairs))
        columns = {key: [pair[key] for pair in pairs] for key in pairs[0]}
        sites, targets = torch.tensor(columns["site"]), torch.tensor(columns["target"])
        starts = sites if uses_cache else torch.zeros_like(sites)
        bases = PaddedPrompts(network, columns["base"], starts.tolist())
        sources = PaddedPrompts(network, columns["source"], [len(tokens) - 1 for tokens in columns["source"]])
        stopwatch, running = Stopwatch(profile), ExitStack()

        # `fit_das` reads the sources once for all epochs, so a step starts at the first pass with gradients.
        def compute_task_logits(inputs: Tensor) -> Tensor:
            if torch.is_grad_enabled():
                running.enter_context(stopwatch.measure())
            return bases.compute_logits(inputs) if inputs[0] >= 0 else sources.compute_logits(~inputs)

        hooks = [f"blocks.{layer}.hook_out" for layer in layers]
        source_positions = torch.zeros_like(sites)
        with register_optimizer_step_post_hook(lambda *_: running.close()):
            for hook in hooks:
                positions = {"base_positions": sites - starts, "source_positions": source_positions}
                fit_das(
                    self._bridge, hook, rows, ~rows, targets, compute_task_logits,
                    rank=rank, epochs=1, batch_size=len(pairs), **positions,
                )  # fmt: skip
        with torch.no_grad():
            vectors = collect_activations(
                self._bridge, hooks[0], rows, sources.compute_logits, positions=source_positions
            )
            logits = run_with_intervention(
                self._bridge, hooks[0], lambda _, source: source, rows, vectors, bases.compute_logits,
                positions=sites - starts,
            )  # fmt: skip
        return {
            "seconds": stopwatch.seconds,
            "matmul_seconds": stopwatch.matmul_seconds,
            "full_loss": cross_entropy(logits, targets).item(),
        }


if __name__ == "__main__":
    replies = sys.stdout
    with redirect_stdout(sys.stderr):
        sweep = LensSweep(sys.argv[1], "cpu")
        for line in sys.stdin:
            print(json.dumps(sweep.run_steps(**json.loads(line))), file=replies, flush=True)
