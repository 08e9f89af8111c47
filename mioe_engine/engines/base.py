"""The `Engine` interface, and adaptive batching."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from mioe_engine.core.types import DEFAULT_SITE, Pair, Prompt, Site, Tokens
from mioe_engine.engines.block_stack import measure_block_size
from mioe_engine.models.device import GIGABYTE
from mioe_engine.models.loading import LanguageModel
from mioe_ontologies.errors import InputError

Patch = Callable[[Tensor, Tensor], Tensor]
"""Maps base and source activations to the patched activations.

Each is [row, width] in float32, with one row for each patched token, in the order of the pairs.
"""

Patches = Mapping[int, Patch]
"""Maps a layer index to the patch for that layer."""

Continuation = tuple[int, Tokens]
"""The index of a prompt or pair in its batch, and the tokens that follow the prompt."""

NextLogits = Callable[[Collection[Continuation]], Tensor]
"""Maps continuations to the next-token logits of each.

Any continuations are valid in any order. An index can repeat, so one call can teacher-force an answer by passing each
of its prefixes.
"""

# Four float32 values: a logit, its log-probability, and the gradient of each.
LOGIT_BYTES = 16


class Intervention(NamedTuple):
    """The patches of one trial. A group is a sequence of interventions that run on the same pairs."""

    patches: Patches
    site: Site = DEFAULT_SITE


class BatchTooLargeError(InputError):
    """A batch exceeds the engine's activation memory or cache capacity."""


class Engine(ABC):
    def __init__(self, model: LanguageModel, activation_bytes: int | None = None) -> None:
        """`activation_bytes` is the memory that remains after the weights and any cache. None means no limit."""
        self.model = model
        self.max_pass_bytes = math.inf if activation_bytes is None else activation_bytes / 2
        """The limit for the activations of one pass. The other half is for the patches and their optimizer state."""
        self._vocabulary_size = len(model.network.get_output_embeddings().weight)
        self._row_bytes: float = measure_block_size(model.network)[1] * model.network.dtype.itemsize

    @abstractmethod
    def get_activations(self, prompts: Sequence[Prompt], layer: int, site: Site = DEFAULT_SITE) -> Tensor:
        """Return the clean activations of `layer` in float32, with one row for each token of each prompt's `site`."""

    @abstractmethod
    def compute_group_logits(self, pairs: Sequence[Pair], group: Sequence[Intervention]) -> Tensor:
        """Return the teacher-forced logits of `pairs` under each intervention: [intervention, target token, logit].

        Interventions do not affect each other's logits or gradients, even if a patch returns NaN.
        """

    @abstractmethod
    def create_group_decoder(self, pairs: Sequence[Pair], group: Sequence[Intervention]) -> NextLogits:
        """Return a function that computes patched next-token logits, without gradients.

        The index of a continuation is `intervention_index * len(pairs) + pair_index`.
        """

    def compute_target_logits(
        self, pairs: Sequence[Pair], patches: Patches, site: Site = DEFAULT_SITE
    ) -> Tensor:
        """Return `compute_group_logits` for a group of one: [target token, logit]."""
        return self.compute_group_logits(pairs, [Intervention(patches, site)]).squeeze(0)

    def create_patched_decoder(
        self, pairs: Sequence[Pair], patches: Patches, site: Site = DEFAULT_SITE
    ) -> NextLogits:
        """Return `create_group_decoder` for a group of one."""
        return self.create_group_decoder(pairs, [Intervention(patches, site)])

    @abstractmethod
    def compute_final_states(self, sequences: Sequence[Tokens]) -> Tensor:
        """Return a clean hidden state of each sequence's last token, [sequence, width], for `compute_logits`."""

    @abstractmethod
    def compute_logits(self, states: Tensor) -> Tensor:
        """Map rows of `compute_final_states` to next-token logits. No cache is read or changed."""

    def create_clean_decoder(self, prompts: Sequence[Prompt]) -> NextLogits:
        """Return a function that computes the next-token logits of `prompts` without a patch."""

        def compute_next_logits(continuations: Collection[Continuation]) -> Tensor:
            self._check_memory(len(continuations), self._count_bytes(len(continuations), len(continuations)))
            sequences = [prompts[index].tokens + tokens for index, tokens in continuations]
            rows = {sequence: row for row, sequence in enumerate(dict.fromkeys(sequences))}
            logits = self.compute_logits(self.compute_final_states(list(rows)))
            return (
                logits if len(rows) == len(sequences) else logits[[rows[sequence] for sequence in sequences]]
            )

        return compute_next_logits

    def prefetch_group_activations(  # noqa: B027
        self, pairs: Sequence[Pair], group: Sequence[Intervention]
    ) -> None:
        """Hint that `compute_group_logits` is called next with `group` and subsets of `pairs`."""

    def verify_logits(self, prompts: Sequence[Prompt]) -> None:  # noqa: B027
        """Raise `InputError` unless the engine's logits for `prompts` match those of a standard forward pass."""

    def _count_bytes(self, row_count: int, logit_count: int) -> float:
        """Return the memory of `logit_count` rows of logits, and of `row_count` rows' activations in one block."""
        return row_count * self._row_bytes + logit_count * self._vocabulary_size * LOGIT_BYTES

    def _check_memory(self, row_count: int, required_bytes: float) -> None:
        if required_bytes > self.max_pass_bytes:
            raise BatchTooLargeError(
                f"A batch of {row_count} tokens needs {required_bytes / GIGABYTE:.3g} GB of activation memory; "
                f"the limit is {self.max_pass_bytes / GIGABYTE:.3g} GB. Increase memory_gb or reduce cache_gb."
            )


def list_teacher_forced_inputs(pairs: Sequence[Pair]) -> list[Tokens]:
    return [pair.base.tokens + pair.target[:-1] for pair in pairs]


def apply_patch(patch: Patch, base: Tensor, source: Tensor) -> Tensor:
    return patch(base.float(), source.float()).to(base.dtype)


def map_batches[T](
    process_batch: Callable[[slice], Iterable[T]], item_count: int, batch_size: int = 256
) -> Iterator[T]:
    """Yield the results of `process_batch` on consecutive slices. Halve `batch_size` after a memory error."""
    start = 0
    while start < item_count:
        try:
            results = process_batch(slice(start, start + batch_size))
        except BatchTooLargeError, torch.OutOfMemoryError:
            if batch_size == 1:
                raise
            batch_size = (batch_size + 1) // 2
            continue
        yield from results
        start += batch_size
