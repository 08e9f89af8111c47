"""Prompts with another name in place of the subject's: the source's name, or a nonsense name."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import Pair, Prompt
from mioe_engine.data.answer_matching import AnswerMatcher
from mioe_engine.data.tokenization import encode_prompts

NONSENSE_NAME = "Zorvath Quilb"


def get_name(prompt: Prompt) -> str:
    """Return the subject's name as the text of `prompt` has it."""
    return prompt.text[slice(*prompt.span)]


def substitute_name(prompt: Prompt, name: str) -> tuple[str, tuple[int, int]]:
    """Return the text of `prompt` with `name` as its subject, and the span of `name`."""
    start, end = prompt.span
    return prompt.text[:start] + name + prompt.text[end:], (start, start + len(name))


def _encode_with_names(
    tokenizer: Any, prompts: Sequence[Prompt], names: Sequence[str], chat: bool
) -> list[Prompt]:
    """Return `prompts` with `names` in their text and tokens. Their subjects, answers and outputs are unchanged."""
    rows = []
    for prompt, name in zip(prompts, names, strict=True):
        text, span = substitute_name(prompt, name)
        rows.append(asdict(prompt) | {"prompt": text, "span": span})
    keys = ("text", "span", "tokens", "site", "site_span", "subject_start")
    return [
        replace(prompt, **{key: getattr(encoded, key) for key in keys})
        for prompt, encoded in zip(
            prompts, encode_prompts(tokenizer, rows, chat) if rows else (), strict=True
        )
    ]


def swap_names(tokenizer: Any, pairs: Sequence[Pair], chat: bool) -> list[Pair]:
    """Return `pairs` with the source's name in each base prompt."""
    names = [get_name(pair.source) for pair in pairs]
    bases = _encode_with_names(tokenizer, [pair.base for pair in pairs], names, chat)
    return [replace(pair, base=base) for pair, base in zip(pairs, bases, strict=True)]


def mark_guessable_prompts(
    tokenizer: Any, prompts: Sequence[Prompt], chat: bool, generate: Callable[[list[Prompt]], list[Prompt]]
) -> list[Prompt]:
    """Return `prompts` with `is_guessable` set in each attribute prompt that passed the filter.

    `generate` adds the clean outputs to prompts of one axiom. It gets one prompt for all that differ only in the name.
    """

    def get_context(prompt: Prompt) -> tuple[str, str, str]:
        name = NONSENSE_NAME.lower() if get_name(prompt).islower() else NONSENSE_NAME
        return prompt.text[: prompt.span[0]], name, prompt.text[prompt.span[1] :]

    marked = {}
    attribute_prompts = (prompt for prompt in prompts if prompt.kind == "iso" and prompt.is_correct)
    for axiom_prompts in group_by(attribute_prompts, lambda prompt: prompt.axiom).values():
        groups = group_by(axiom_prompts, get_context)
        # Decoding continues while the output can still become an answer, so each group's answers are pooled.
        requests = [
            replace(
                group[0],
                answers=_pool_answers(group),
                output="",
                output_tokens=(),
                answer_length=0,
                answer="",
            )
            for group in groups.values()
        ]
        requests = _encode_with_names(tokenizer, requests, [name for _, name, _ in groups], chat)
        for group, nonsense in zip(groups.values(), generate(requests), strict=True):
            for prompt in group:
                is_hit = AnswerMatcher(prompt.answers).match_text(nonsense.output, finished=True).answer
                marked[id(prompt)] = replace(prompt, is_guessable=bool(is_hit))
    return [marked.get(id(prompt), prompt) for prompt in prompts]


def _pool_answers(prompts: Sequence[Prompt]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(answer for prompt in prompts for answer in prompt.answers))
