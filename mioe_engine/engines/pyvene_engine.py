"""The reference engine. It runs two full forward passes per batch through pyvene, on any architecture."""

import contextlib
import io
import re
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn

from mioe_engine.core.types import DEFAULT_SITE, Component, Pair, Prompt, Site, Tokens
from mioe_engine.engines.base import Intervention, Patch, apply_patch, map_batches
from mioe_engine.engines.block_stack import list_component_paths
from mioe_engine.engines.padded_engine import Location, PaddedEngine
from mioe_engine.models.loading import LanguageModel

# pyvene prints a notice on import, and stdout is reserved for results. Other modules import pyvene from here.
with contextlib.redirect_stdout(io.StringIO()):
    import pyvene as pyvene

_PROMPTS_PER_PASS = 64


class PatchIntervention(pyvene.Intervention):  # type: ignore[misc]
    """Adapter from a `Patch` to a pyvene intervention."""

    def __init__(self, patch: Patch) -> None:
        super().__init__(keep_last_dim=True)
        # The tuple prevents registration as a submodule, so pyvene does not modify the patch's parameters.
        self._patch = (patch,)

    def forward(self, base: Tensor, source: Tensor, subspaces: None = None) -> Tensor:
        """Patch `base`, [pair, position, width], as one row for each position."""
        return apply_patch(self._patch[0], base.flatten(0, -2), source.flatten(0, -2)).reshape(base.shape)


def list_block_components(network: nn.Module, component: Component = "residual") -> list[str]:
    """Return pyvene's path to `component` in each block. Its aliases, such as `block_output`, lack most families."""
    paths = list_component_paths(network, component)
    return [re.sub(r"\.(\d+)\b", r"[\1]", path) + ".output" for path in paths]


def build_intervenable_model(
    network: nn.Module, components: Sequence[str], interventions: Mapping[int, Any]
) -> Any:
    representations = [
        {
            "layer": layer,
            "component": components[layer],
            "intervention": interventions[layer],
            "group_key": 0,  # All layers use the same clean pass over the sources.
        }
        for layer in sorted(interventions)
    ]
    return pyvene.IntervenableModel(pyvene.IntervenableConfig(representations), network)


class PyveneEngine(PaddedEngine):
    def __init__(self, model: LanguageModel, activation_bytes: int | None = None) -> None:
        super().__init__(model, activation_bytes)
        self._list_components = cache(partial(list_block_components, model.network))

    @torch.no_grad()
    def get_activations(self, prompts: Sequence[Prompt], layer: int, site: Site = DEFAULT_SITE) -> Tensor:
        activations = []

        def record_source(base: Tensor, source: Tensor) -> Tensor:
            activations.append(source)
            return base

        def collect_batch(batch: slice) -> Tensor:
            pairs = [Pair(prompt, prompt, target=(0,)) for prompt in prompts[batch]]
            self.compute_target_logits(pairs, {layer: record_source}, site)
            return activations.pop()

        return torch.stack(list(map_batches(collect_batch, len(prompts), _PROMPTS_PER_PASS)))

    def _compute_patched_logits(
        self,
        pairs: Sequence[Pair],
        sequences: list[Tokens],
        locations: list[Location],
        intervention: Intervention,
    ) -> Tensor:
        patches, site = intervention
        base_positions = [list(pair.base.get_positions(site.position)) for pair in pairs]
        source_positions = [pair.get_source_positions(site.position) for pair in pairs]
        source_inputs = self._build_inputs(
            [
                pair.source.tokens[: positions[-1] + 1]
                for pair, positions in zip(pairs, source_positions, strict=True)
            ]
        )
        # pyvene needs equally many positions for every pair. A shorter name adds padding tokens after its sequence.
        count = max(map(len, base_positions))
        padding_counts = [count - len(positions) for positions in base_positions]
        base_inputs = self._build_inputs(
            [tokens + (0,) * extra for tokens, extra in zip(sequences, padding_counts, strict=True)],
            len(locations),
        )
        rows = self.model.create_index_tensor(
            [
                index * count + offset
                for index, positions in enumerate(base_positions)
                for offset in range(len(positions))
            ]
        )
        for index, extra in enumerate(padding_counts):
            base_positions[index] += range(len(sequences[index]), len(sequences[index]) + extra)
            source_positions[index] += [0] * extra
        interventions = {
            layer: PatchIntervention(partial(_patch_rows, patch, rows)) for layer, patch in patches.items()
        }
        network = self.model.network
        intervenable = build_intervenable_model(network, self._list_components(site.component), interventions)
        unit_locations = {
            "sources->base": ([source_positions] * len(patches), [base_positions] * len(patches))
        }
        # pyvene removes all other hooks from the model, so a mask selects the logits.
        logit_rows, logit_order = self._flatten_locations(base_inputs, locations).unique(return_inverse=True)
        for inputs in (base_inputs, source_inputs):
            inputs["logits_to_keep"] = torch.zeros_like(inputs["input_ids"], dtype=torch.bool)
        base_inputs["logits_to_keep"].view(-1)[logit_rows] = True
        logits: Tensor = intervenable(base_inputs, [source_inputs], unit_locations)[1].logits
        return logits[logit_order]


def _patch_rows(patch: Patch, rows: Tensor, base: Tensor, source: Tensor) -> Tensor:
    return base.index_copy(0, rows, patch(base[rows], source[rows]).float())
