"""Sampling of base/source pairs, and of the target tokens that the patched model should generate."""

import random
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice, product
from typing import Any

from mioe_engine.config.presets import get_paper_pair_counts
from mioe_engine.config.study import Study
from mioe_engine.core.iteration import group_by, iter_round_robin
from mioe_engine.core.types import KINDS, Kind, Pair, Prompt, Tokens
from mioe_engine.data.answer_matching import QUOTES, normalize_label
from mioe_engine.data.class_index import ClassIndex
from mioe_engine.data.tokenization import encode_continuation
from mioe_ontologies.dataset import SPLITS, Axiom, DatasetClass, Split


class PairSampler:
    """Samples pairs from the filtered `prompts` of one axiom."""

    def __init__(self, prompts: Sequence[Prompt], classes: ClassIndex, tokenizer: Any, seed: int) -> None:
        self._class_index, self._tokenizer, self._seed = classes, tokenizer, seed
        self._correct_target_prompts = {
            (prompt.subject, prompt.template): prompt
            for prompt in prompts
            if prompt.kind == "cause" and prompt.is_correct
        }
        self._last_token_sources = group_by(
            (prompt for prompt in prompts if prompt.kind == "cause" and prompt.is_correct), _get_subject_key
        )
        self._target_answers = {
            (prompt.subject, prompt.template): prompt.answers for prompt in prompts if prompt.kind == "cause"
        }
        # A subject whose class the model never answers correctly cannot be a source.
        source_subjects = {subject for subject, _ in self._correct_target_prompts}
        self._bases = [prompt for prompt in prompts if prompt.is_correct]
        self.sources = [
            prompt
            for prompt in prompts
            if prompt.subject in source_subjects and (prompt.is_correct or prompt.kind is None)
        ]
        self._get_label_tokens = cache(self._encode_label)
        self._get_typical_answer = cache(self._find_typical_answer)

    def sample_pairs(self, split: Split, kind: Kind, count: int) -> list[Pair]:
        """Return up to `count` distinct pairs. Bases are drawn round-robin over classes, then over prompts."""
        rng = random.Random(f"{self._seed} {split} {kind}")
        bases = _group_by_classes(
            prompt for prompt in self._bases if prompt.split == split and prompt.kind == kind
        )
        sources = _group_by_classes(prompt for prompt in self.sources if prompt.split == split)
        source_groups = list(sources.values())
        find_conflicts = self._class_index.build_conflict_lookup(list(sources))
        source_count = sum(map(len, source_groups))
        streams = []
        for classes, prompts in bases.items():
            excluded_indices = find_conflicts(classes)
            eligible_count = source_count - sum(len(source_groups[index]) for index in excluded_indices)
            rng.shuffle(prompts)
            base_streams = [
                _iter_random_pairs(base, source_groups, excluded_indices, eligible_count, rng)
                for base in prompts
            ]
            streams.append(iter_round_robin(base_streams))
        rng.shuffle(streams)
        return [self._build_pair(base, source) for base, source in islice(iter_round_robin(streams), count)]

    def relabel_pair(self, pair: Pair, permutation: Mapping[tuple[str, ...], tuple[str, ...]]) -> Pair | None:
        """Return `pair` with its source's classes mapped by `permutation`; None if a no-op patch would be a hit.

        The target is in the model's own wording, as that of a true label is.
        """
        if pair.base.kind == "iso":
            return pair
        classes = permutation.get(pair.source.classes)
        if classes is None or not self._class_index.can_pair(pair.base.classes, classes):
            return None
        accepted = self._class_index.get_subject_labels(classes, None)
        example = self._get_typical_answer(pair.base.split, pair.base.template, classes)
        return self._build_cause_pair(pair.base, pair.source, accepted, example)

    def convert_to_last_token_pair(self, pair: Pair) -> Pair | None:
        """Return `pair` with a source for the position `last`: a correct target prompt of the same subject and split.

        The last token of a context prompt is the subject's, and that of an attribute prompt encodes the attribute's
        value. Return None if there is no such prompt, or if its answer would be a hit for an Iso `pair`.
        """
        source = pair.source
        if source.kind != "cause":
            if not (candidates := self._last_token_sources.get(_get_subject_key(source))):
                return None
            # The choice is independent of the base, so that Cause and Iso pairs have the same distribution of sources.
            source = candidates[zlib.crc32(f"{self._seed} {source.text}".encode()) % len(candidates)]
        if pair.base.kind == "iso":
            matcher = self._class_index.get_matcher("iso", pair.accepted)
            if matcher.match_text(source.answer, finished=True).answer:
                return None
        return replace(pair, source=source)

    @cached_property
    def _correct_prompts_by_class(self) -> dict[tuple[Split, str, tuple[str, ...]], list[Prompt]]:
        return group_by(
            self._correct_target_prompts.values(),
            lambda prompt: (prompt.split, prompt.template, prompt.classes),
        )

    def _find_typical_answer(self, split: Split, template: str, classes: tuple[str, ...]) -> Prompt | None:
        """Return a prompt with the most frequent answer to `template` that is true of every subject of `classes`."""
        matcher = self._class_index.get_matcher("cause", self._class_index.get_subject_labels(classes, None))
        prompts = [
            prompt
            for prompt in self._correct_prompts_by_class.get((split, template, classes), ())
            if matcher.match_text(prompt.answer, finished=True).answer
        ]
        groups = group_by(prompts, lambda prompt: prompt.output_tokens[: prompt.answer_length])
        return max(groups.values(), key=len)[0] if groups else None

    def _build_pair(self, base: Prompt, source: Prompt) -> Pair:
        if base.kind == "iso":
            return Pair(base, source, base.output_tokens[: base.answer_length], base.answers, base.answer)
        counterfactual = self._correct_target_prompts.get((source.subject, base.template))
        return self._build_cause_pair(base, source, self._list_source_answers(base, source), counterfactual)

    def _list_source_answers(self, base: Prompt, source: Prompt) -> tuple[str, ...]:
        """Return the answers to the template of `base` that are true of the subject of `source`."""
        labels = self._class_index.get_subject_labels(source.classes, source.subject)
        if not base.target:
            return labels
        # The values of a target attribute pool the answers of all templates, which can ask for different units.
        answers = set(map(normalize_label, self._target_answers.get((source.subject, base.template), ())))
        return tuple(label for label in labels if normalize_label(label) in answers) or labels

    def _build_cause_pair(
        self, base: Prompt, source: Prompt, accepted: tuple[str, ...], counterfactual: Prompt | None
    ) -> Pair:
        """Build a pair that accepts the answers in `accepted`.

        `counterfactual` is a prompt of the base's template whose clean answer becomes the target, if there is one.
        """
        if counterfactual:
            target = counterfactual.output_tokens[: counterfactual.answer_length]
        else:
            target = self._get_label_tokens(base, accepted[0])
        target_text = self._tokenizer.decode(target)
        if self._class_index.get_matcher("cause", accepted).is_competing_label_prefix(target_text):
            # "film" is also a prefix of "film award", so the target includes the token after the answer.
            example = counterfactual or base
            target += example.output_tokens[example.answer_length :][:1]
        return Pair(base, source, target, accepted, target_text)

    def _encode_label(self, base: Prompt, label: str) -> Tokens:
        """Tokenize `label`, preceded by the whitespace or quote that precedes the model's answer to `base`."""
        prefix = base.output.removesuffix(base.output.lstrip(QUOTES + " \n"))
        if not prefix and base.text[-1].isalnum():
            prefix = " "
        return encode_continuation(self._tokenizer, base.text, prefix + label)


def _get_subject_key(prompt: Prompt) -> tuple[Split, str, tuple[str, ...]]:
    return prompt.split, prompt.subject, prompt.classes


def _group_by_classes(prompts: Iterable[Prompt]) -> dict[tuple[str, ...], list[Prompt]]:
    return group_by(prompts, lambda prompt: prompt.classes)


def _iter_random_pairs(
    base: Prompt,
    source_groups: list[list[Prompt]],
    excluded_indices: list[int],
    eligible_count: int,
    rng: random.Random,
) -> Iterator[tuple[Prompt, Prompt]]:
    """Yield `base` once with each of the `eligible_count` sources outside the groups at `excluded_indices`.

    A group is drawn uniformly before a source is, so that a class with more prompts is not favored.
    """
    seen_ids: set[int] = set()
    while len(seen_ids) < eligible_count:
        group_index = rng.randrange(len(source_groups) - len(excluded_indices))
        for excluded_index in excluded_indices:
            group_index += excluded_index <= group_index
        source = rng.choice(source_groups[group_index])
        if id(source) not in seen_ids:
            seen_ids.add(id(source))
            yield base, source


def create_pair_samplers(
    prompts: list[Prompt], classes: list[DatasetClass], tokenizer: Any, seed: int
) -> dict[Axiom, PairSampler]:
    return {
        axiom: PairSampler(axiom_prompts, ClassIndex(classes, axiom), tokenizer, seed)
        for axiom, axiom_prompts in group_by(prompts, lambda prompt: prompt.axiom).items()
    }


def sample_pairs(samplers: dict[Axiom, PairSampler], study: Study, model_name: str) -> list[Pair]:
    """Sample the pairs of every axiom, split and kind, in that order."""
    return [
        pair
        for (axiom, sampler), split, kind in product(samplers.items(), SPLITS, KINDS)
        for pair in sampler.sample_pairs(
            split, kind, get_requested_pair_count(study, model_name, axiom, split, kind)
        )
    ]


def get_requested_pair_count(study: Study, model_name: str, axiom: Axiom, split: Split, kind: Kind) -> int:
    if split != "train":
        return study.validation_pairs if split.endswith("_val") else study.test_pairs
    if study.train_pairs == "paper":
        return get_paper_pair_counts(model_name, axiom)[KINDS.index(kind)]
    return study.train_pairs
