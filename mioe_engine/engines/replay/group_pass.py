"""One patched pass for a group of interventions, each of which joins the packed batch at its own layer.

Rows are ordered by that layer. The model runs in stages: each starts where some rows join, and stops at the next such
layer. The model thus computes the positional encodings and masks of every stage itself.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from mioe_engine.core.iteration import group_by
from mioe_engine.engines.base import Intervention
from mioe_engine.engines.partial_forward import Edit, HookPoint
from mioe_engine.engines.replay.clean_runs import ReplayInputs, Suffix
from mioe_engine.engines.replay.packed_attention import PackedBatch
from mioe_engine.engines.replay.packed_forward import PackedForward
from mioe_engine.engines.sites import PatchedRows, get_patch_points, get_resume_layer, patch_rows
from mioe_engine.models.loading import LanguageModel


class Member(NamedTuple):
    """An intervention of a pass, and the suffixes that it replays."""

    intervention: Intervention
    suffixes: Sequence[Suffix]


def sort_by_resume_layer(group: Sequence[Intervention]) -> list[int]:
    """Return the indices of `group` in the order in which its rows are packed."""
    return sorted(range(len(group)), key=lambda index: get_resume_layer(group[index]))


def replay_members(
    forward: PackedForward,
    members: Sequence[Member],
    inputs: ReplayInputs,
    batch: PackedBatch,
    logit_rows: list[int],
) -> Tensor:
    """Return the logits at `logit_rows` of `batch`, which has the tokens of each suffix of each of `members`."""
    edits = _create_edits(forward.model, members, inputs)
    joining_members = group_by(members, lambda member: get_resume_layer(member.intervention))
    last_stage_layer, token_count = max(joining_members), 0
    lower_states: list[Tensor] = []
    for layer, next_layer in pairwise([*joining_members, forward.model.info.layers]):
        suffixes = [suffix for member in joining_members[layer] for suffix in member.suffixes]
        rows = [row for suffix in suffixes for row in inputs.indices[suffix].base_rows]
        token_count += len(rows)
        states = None
        if layer >= 0:
            joining_states = inputs.bases[HookPoint(layer)].index_select(
                0, forward.model.create_index_tensor(rows)
            )
            states = torch.cat([*lower_states, joining_states])
        # A block's output is edited by the stage that resumes from it, which has the rows that join there.
        stage_edits = {
            point: edit for point, edit in edits.items() if layer <= point.resume_layer < next_layer
        }
        if layer < last_stage_layer:
            lower_states = [
                forward.run_blocks(
                    batch.select_first_tokens(token_count), layer, states, stage_edits, next_layer
                )
            ]
    return forward.run_to_logits(batch, last_stage_layer, states, stage_edits, logit_rows)


def _create_edits(
    model: LanguageModel, members: Sequence[Member], inputs: ReplayInputs
) -> Mapping[HookPoint, Edit]:
    patched_rows: dict[HookPoint, list[PatchedRows]] = defaultdict(list)
    start = 0
    for intervention, suffixes in members:
        rows: list[int] = []
        source_rows: list[int] = []
        for suffix in suffixes:
            indices = inputs.indices[suffix]
            rows += range(start, start + len(indices.source_rows))
            source_rows += indices.source_rows
            start += len(indices.base_rows)
        if rows:
            row_indices, source_indices = model.create_index_tensor([rows, source_rows])
            for point, patch in get_patch_points(intervention).items():
                source = inputs.sources[point].index_select(0, source_indices)
                patched_rows[point].append(PatchedRows(patch, row_indices, source))
    return {point: partial(patch_rows, items) for point, items in patched_rows.items()}
