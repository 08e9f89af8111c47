"""Seeded sampling of the prompts that a concept is fitted and tested on. Only sampled prompts are filtered."""

import random
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain, islice

from mioe_engine.core.events import Event, ProgressCallback, ignore_progress
from mioe_engine.core.iteration import group_by, iter_round_robin
from mioe_engine.core.types import Kind, Prompt
from mioe_ontologies.dataset import Split

AnswerGenerator = Callable[[list[Prompt]], list[Prompt]]
"""Returns the prompts with the clean run's outputs filled in."""

ClassPredicate = Callable[[tuple[str, ...]], bool]

_FILTER_BATCH_SIZE = 256


class PromptSampler:
    """Samples the prompts of one axiom. A sample is the first correctly answered prompts in a seeded order."""

    def __init__(self, prompts: Iterable[Prompt], answer_prompts: AnswerGenerator, seed: int) -> None:
        self._groups = group_by(prompts, lambda prompt: (prompt.split, prompt.kind, prompt.classes))
        self._answer_prompts, self._seed = answer_prompts, seed
        self._answered: dict[Prompt, Prompt] = {}
        self.classes = sorted({name for _, _, classes in self._groups for name in classes}, key=str.casefold)

    def sample_training_prompts(
        self, count: int, progress: ProgressCallback = ignore_progress
    ) -> list[Prompt]:
        """Return up to `count` target prompts per class. A class with no correct answer gets its incorrect ones."""
        correct_prompts = self.sample_members(self.classes, "train", "cause", count, progress)
        covered_classes = {name for prompt in correct_prompts for name in prompt.classes}
        fallback_prompts = (
            self._shuffle_members(name, "train", "cause")[:count]
            for name in self.classes
            if name not in covered_classes
        )
        return list(dict.fromkeys(chain(correct_prompts, *fallback_prompts)))

    def sample_members(
        self,
        class_names: Sequence[str],
        split: Split,
        kind: Kind,
        count: int,
        progress: ProgressCallback = ignore_progress,
    ) -> list[Prompt]:
        """Return up to `count` prompts of each class in `class_names`."""
        queues = [self._shuffle_members(name, split, kind) for name in class_names]
        return list(dict.fromkeys(self._take_correct_prompts(queues, count, progress)))

    def sample_non_members(
        self, class_name: str, split: Split, kind: Kind, count: int, is_eligible: ClassPredicate
    ) -> list[Prompt]:
        """Return up to `count` prompts whose classes satisfy `is_eligible`. `class_name` seeds the order."""
        return self._take_correct_prompts(
            [self._shuffle_prompts(class_name, split, kind, is_eligible)], count
        )

    def answer_subjects(self, subjects: Collection[str], split: Split) -> list[Prompt]:
        """Return every prompt of `split`. The attribute prompts about `subjects` have their clean-run answers."""
        prompts = [prompt for key, group in self._groups.items() if key[0] == split for prompt in group]
        queue = [prompt for prompt in prompts if prompt.kind == "iso" and prompt.subject in subjects]
        self._take_correct_prompts([queue], len(queue))
        return [self._answered.get(prompt, prompt) for prompt in prompts]

    def _shuffle_members(self, class_name: str, split: Split, kind: Kind) -> list[Prompt]:
        return self._shuffle_prompts(class_name, split, kind, lambda classes: class_name in classes)

    def _shuffle_prompts(
        self, class_name: str, split: Split, kind: Kind, is_eligible: ClassPredicate
    ) -> list[Prompt]:
        """Return the eligible prompts in a seeded order, round-robin over classes and over each class's subjects."""
        rng = random.Random(f"{self._seed} {class_name} {split} {kind}")
        streams = []
        for (group_split, group_kind, classes), prompts in self._groups.items():
            if (group_split, group_kind) == (split, kind) and is_eligible(classes):
                by_subject = group_by(rng.sample(prompts, len(prompts)), lambda prompt: prompt.subject)
                streams.append(iter_round_robin(list(map(iter, by_subject.values()))))
        rng.shuffle(streams)
        return list(iter_round_robin(streams))

    def _take_correct_prompts(
        self, queues: list[list[Prompt]], count: int, progress: ProgressCallback = ignore_progress
    ) -> list[Prompt]:
        """Return the first `count` correctly answered prompts of each queue, generating answers on demand."""

        def iter_candidates(queue: list[Prompt]) -> Iterable[Prompt]:
            prompts = (self._answered.get(prompt, prompt) for prompt in queue)
            return (prompt for prompt in prompts if prompt.is_correct or not prompt.output_tokens)

        while True:
            candidates = [prompt for queue in queues for prompt in islice(iter_candidates(queue), count)]
            pending = list(dict.fromkeys(prompt for prompt in candidates if not prompt.output_tokens))
            if not pending:
                return candidates
            stage = f"{pending[0].axiom}: filter {pending[0].split} prompts"
            progress(Event(stage, len(candidates) - len(pending), len(candidates)))
            batch = pending[:_FILTER_BATCH_SIZE]
            self._answered.update(zip(batch, self._answer_prompts(batch), strict=True))


def list_fittable_classes(prompts: Sequence[Prompt]) -> list[str]:
    """Return the classes that have both members and non-members among `prompts`."""
    memberships = [set(prompt.classes) for prompt in prompts]
    return sorted(
        set.union(set(), *memberships) - set.intersection(*memberships or [set()]), key=str.casefold
    )
