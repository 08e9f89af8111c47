"""The general engine. It skips the blocks below a patch and caches the sources, but runs every token of a prompt."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from copy import copy
from functools import partial

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import DEFAULT_SITE, Component, Pair, Prompt, Site, Tokens
from mioe_engine.engines.base import BatchTooLargeError, Intervention, list_teacher_forced_inputs, map_batches
from mioe_engine.engines.block_stack import trace_blocks
from mioe_engine.engines.padded_engine import Location, PaddedEngine
from mioe_engine.engines.partial_forward import HookPoint, PartialForward, register_logit_rows, select_rows
from mioe_engine.engines.segment_cache import CacheKey, SegmentCache, split_segments
from mioe_engine.engines.sites import (
    PatchedRows,
    Request,
    get_patch_points,
    get_resume_layer,
    list_resume_points,
    patch_rows,
    select_site_tokens,
    select_source_tokens,
    select_suffix,
)
from mioe_engine.engines.verification import compute_relative_error, emulate_float32, verify_engine
from mioe_engine.models.loading import LanguageModel

_SEQUENCES_PER_PASS = 32
_PROBE_TOKENS = (1, 2, 3, 4)
# Equal shapes give equal logits, except on a device with nondeterministic kernels.
_MAX_PROBE_ERROR = 1e-5


class GeneralEngine(PaddedEngine):
    def __init__(
        self,
        model: LanguageModel,
        layers: Collection[int],
        cache_bytes: int,
        *,
        components: Collection[Component] = (DEFAULT_SITE.component,),
        activation_bytes: int | None = None,
    ) -> None:
        """Create an engine that patches `components` at `layers`. Its cache uses `cache_bytes` of memory."""
        super().__init__(model, activation_bytes)
        self._verified_point = HookPoint(min(layers), min(components))
        self._forward = PartialForward(model.network, trace_blocks(model.network), components)
        self._cache = SegmentCache(cache_bytes)
        self._is_resumable = {-1: True}

    def get_activations(self, prompts: Sequence[Prompt], layer: int, site: Site = DEFAULT_SITE) -> Tensor:
        point = HookPoint(layer, site.component)
        request = Request((point,), [select_site_tokens(prompt, site.position) for prompt in prompts])
        return self._cache.get_activations([request], self._run_clean_passes)[0][point].float()

    def prefetch_group_activations(self, pairs: Sequence[Pair], group: Sequence[Intervention]) -> None:
        """Fill the cache for `pairs` in batches of similar lengths, unless it would evict them before they are used."""
        sequences = list_teacher_forced_inputs(pairs)
        requests = [request for member in group for request in self._build_requests(pairs, sequences, member)]
        row_count = sum(
            len(points) * len(segment.positions) for points, segments in requests for segment in segments
        )
        if (
            row_count * self.model.info.width * self.model.network.dtype.itemsize
            <= self._cache.capacity_bytes
        ):
            with suppress(BatchTooLargeError):
                self._cache.get_activations(requests, self._run_clean_passes)

    def verify_logits(self, prompts: Sequence[Prompt]) -> None:
        def create_empty_copy() -> GeneralEngine:
            engine = copy(self)
            engine._cache = SegmentCache(0)
            return engine

        verify_engine(self, create_empty_copy, prompts, self._verified_point, "--engine pyvene")

    def _compute_patched_logits(
        self,
        pairs: Sequence[Pair],
        sequences: list[Tokens],
        locations: list[Location],
        intervention: Intervention,
    ) -> Tensor:
        network, inputs = self.model.network, self._build_inputs(sequences, len(locations))
        bases, sources = self._cache.get_activations(
            self._build_requests(pairs, sequences, intervention), self._run_clean_passes
        )
        resume_layer, output = -1, None
        if bases:
            [((resume_layer, _), rows)] = bases.items()
            output = pad_sequence(list(rows.split(list(map(len, sequences)))), batch_first=True)
        patched_locations = [
            (index, position)
            for index, pair in enumerate(pairs)
            for position in pair.base.get_positions(intervention.site.position)
        ]
        patched_rows = self._flatten_locations(inputs, patched_locations)
        edits = {
            point: partial(patch_rows, [PatchedRows(patch, patched_rows, sources[point])])
            for point, patch in get_patch_points(intervention).items()
        }
        with (
            self._forward.resume_forward(resume_layer, output, edits),
            register_logit_rows(network, self._flatten_locations(inputs, locations)),
        ):
            logits: Tensor = network(**inputs).logits
        return logits.squeeze(0)

    def _build_requests(
        self, pairs: Sequence[Pair], sequences: list[Tokens], intervention: Intervention
    ) -> tuple[Request, Request]:
        """Return the requests for the activations from which a pass resumes, and for those that its patches read."""
        resume_layer = get_resume_layer(intervention)
        while not self._can_resume(resume_layer):
            resume_layer -= 1
        bases = [select_suffix(tokens, 0) for tokens in sequences]
        sources = [select_source_tokens(pair, intervention.site.position) for pair in pairs]
        return Request(list_resume_points([resume_layer]), bases), Request(
            tuple(get_patch_points(intervention)), sources
        )

    def _can_resume(self, layer: int) -> bool:
        if layer not in self._is_resumable:
            self._is_resumable[layer] = self._probe_resumption(layer)
        return self._is_resumable[layer]

    @torch.no_grad()
    def _probe_resumption(self, layer: int) -> bool:
        """Return whether the output of block `layer` is all that the later blocks need from it and those below it.

        It is not in Gemma 4, whose last blocks reuse earlier keys and values.
        """
        network, inputs, outputs = self.model.network, self._build_inputs([_PROBE_TOKENS]), []

        def record_output(output: Tensor) -> Tensor:
            outputs.append(output.clone())
            return output

        with emulate_float32():
            with self._forward.resume_forward(-1, None, {HookPoint(layer): record_output}):
                expected = network(**inputs).logits
            try:
                with self._forward.resume_forward(layer, outputs.pop(), {}):
                    actual = network(**inputs).logits
            # A block can fail to find a state that a skipped block would have created.
            except LookupError, TypeError, AttributeError, ValueError:
                return False
            return compute_relative_error(actual, expected) <= _MAX_PROBE_ERROR

    @torch.no_grad()
    def _run_clean_passes(self, keys: list[CacheKey]) -> dict[CacheKey, Tensor]:
        key_groups = sorted(group_by(keys, lambda key: key[1].tokens).items(), key=lambda item: len(item[0]))
        return dict(
            map_batches(
                lambda batch: self._run_clean_pass(dict(key_groups[batch])).items(),
                len(key_groups),
                _SEQUENCES_PER_PASS,
            )
        )

    def _run_clean_pass(self, keys_by_sequence: dict[Tokens, list[CacheKey]]) -> dict[CacheKey, Tensor]:
        inputs = self._build_inputs(list(keys_by_sequence))
        # For each request's points, the sequence index of each of its keys.
        indexed_keys: dict[tuple[HookPoint, ...], dict[CacheKey, int]] = defaultdict(dict)
        for index, keys in enumerate(keys_by_sequence.values()):
            for key in keys:
                indexed_keys[key[0]][key] = index
        recorded_rows: dict[tuple[HookPoint, ...], dict[HookPoint, Tensor]] = defaultdict(dict)

        def record_rows(point: HookPoint, output: Tensor) -> Tensor:
            for points, indices in indexed_keys.items():
                if point in points:
                    locations = [
                        (index, position)
                        for (_, segment), index in indices.items()
                        for position in segment.positions
                    ]
                    recorded_rows[points][point] = select_rows(
                        output, self._flatten_locations(inputs, locations)
                    )
            return output

        edits = {point: partial(record_rows, point) for points in indexed_keys for point in points}
        self._forward.run_lower_blocks(inputs, edits, max(edits).layer + 1)
        activations: dict[CacheKey, Tensor] = {}
        for points, indices in indexed_keys.items():
            activations |= split_segments(
                indices, torch.stack([recorded_rows[points][point] for point in points], 1)
            )
        return activations
