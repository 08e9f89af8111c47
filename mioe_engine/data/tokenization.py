"""Conversion of dataset rows to token sequences and intervention sites."""

from collections.abc import Sequence
from functools import cache, cached_property
from itertools import batched, starmap
from typing import Any

from mioe_engine.config.study import Study
from mioe_engine.core.types import Prompt, Row, Tokens
from mioe_engine.data.chat_format import render_chat, render_chat_header
from mioe_engine.data.dataset_sampling import DatasetSample
from mioe_ontologies.common.garbage_collection import pause_garbage_collection
from mioe_ontologies.dataset import CONTEXT
from mioe_ontologies.errors import ConfigError, InputError

PROMPT_PREFIX = "Note:"
"""Prepended when a subject would be at position 0, where activations are about 100 times larger than elsewhere."""
_TEXTS_PER_BATCH = 2048
"""An encoding holds a string for each token, so few are kept at once."""

type _Offsets = list[tuple[int, int]]
type _Encoding = tuple[list[int], _Offsets]


def tokenize_sample(tokenizer: Any, study: Study, sample: DatasetSample) -> tuple[list[Prompt], int]:
    """Return the prompts of `sample` that fit in `max_prompt_tokens`, and the number of prompts dropped.

    The tokens that `chat` adds to every prompt, such as a system prompt, do not count toward the limit.
    """
    rows = [row for rows in sample.rows.values() for row in rows]
    all_prompts = encode_prompts(tokenizer, rows, study.chat)
    max_tokens = study.max_prompt_tokens + (_count_chat_tokens(tokenizer) if study.chat else 0)
    prompts = [prompt for prompt in all_prompts if len(prompt.tokens) <= max_tokens]
    if not prompts:
        raise ConfigError(
            f"Every prompt is longer than max_prompt_tokens={study.max_prompt_tokens}. Increase max_prompt_tokens."
        )
    return prompts, len(all_prompts) - len(prompts)


@pause_garbage_collection()
def encode_prompts(tokenizer: Any, rows: Sequence[Row], chat: bool = False) -> list[Prompt]:
    """Tokenize the prompt of each row as one string, and locate the subject's tokens.

    A special token is a token outside the subject, and plain text if it overlaps the subject. With `chat`, each
    prompt is rendered with the tokenizer's chat template, unless it has special tokens of its own.
    A context prompt is only used as a source, so its tokens are truncated after the site.
    """
    encoder = _PromptEncoder(tokenizer)
    texts_and_spans = [(row["prompt"], tuple(row["span"])) for row in rows]
    if chat:
        texts_and_spans = list(starmap(encoder.format_chat, texts_and_spans))
    # A chat template writes its own BOS token.
    default_leading_tokens = () if chat else _get_leading_special_tokens(tokenizer)
    prompts = []
    for row, (text, span), (text_tokens, offsets) in zip(
        rows, texts_and_spans, encoder.encode_texts(texts_and_spans), strict=True
    ):
        has_leading_tokens = tuple(text_tokens[: len(default_leading_tokens)]) == default_leading_tokens
        leading_tokens = () if has_leading_tokens else default_leading_tokens
        if not leading_tokens and _find_span_tokens(offsets, span, text)[0] == 0:
            prefix = PROMPT_PREFIX if text[0].isspace() else PROMPT_PREFIX + " "
            text, span = prefix + text, (span[0] + len(prefix), span[1] + len(prefix))
            ((text_tokens, offsets),) = encoder.encode_texts([(text, span)])
        subject_indices = _find_span_tokens(offsets, span, text)
        site = len(leading_tokens) + subject_indices[-1]
        tokens = (*leading_tokens, *text_tokens)
        prompts.append(
            Prompt(
                axiom=row["axiom"],
                split=row["split"],
                subject=row["subject"],
                classes=tuple(row["classes"]),
                relation=row["relation"],
                template=row["template"],
                text=text,
                span=span,
                answers=tuple(row["answers"]),
                tokens=tokens[: site + 1] if row["relation"] == CONTEXT else tokens,
                site=site,
                site_span=tuple(offsets[subject_indices[-1]]),
                target=row.get("target", ""),
                subject_start=len(leading_tokens) + subject_indices[0],
            )
        )
    return prompts


def encode_continuation(tokenizer: Any, text: str, continuation: str) -> Tokens:
    """Return the tokens of `continuation` after `text`, or in isolation if a token would span the boundary."""
    backend = _prepare_backend(tokenizer, split_special_tokens=True)
    texts = [text, text + continuation, continuation]
    prefix, joined, isolated = (
        item.ids for item in backend.encode_batch_fast(texts, add_special_tokens=False)
    )
    return tuple(joined[len(prefix) :] if joined[: len(prefix)] == prefix else isolated)


def get_special_tokens(tokenizer: Any) -> dict[int, str]:
    """Return the text of each special token by ID. `all_special_ids` omits the chat markup of many tokenizers."""
    return {token: entry.content for token, entry in tokenizer.added_tokens_decoder.items() if entry.special}


def tokenize_texts(tokenizer: Any, texts: list[str], split_special_tokens: bool = True) -> list[_Encoding]:
    """Return the tokens and character offsets of each text. By default, "<|endoftext|>" is plain text."""
    backend = _prepare_backend(tokenizer, split_special_tokens)
    return [
        (encoding.ids, encoding.offsets)
        for batch in batched(texts, _TEXTS_PER_BATCH, strict=False)
        for encoding in backend.encode_batch(batch, add_special_tokens=False)
    ]


def _prepare_backend(tokenizer: Any, split_special_tokens: bool = False) -> Any:
    """Return the `tokenizers.Tokenizer` of `tokenizer`, set to encode whole texts."""
    backend = tokenizer.backend_tokenizer
    backend.no_truncation()
    backend.no_padding()
    backend.encode_special_tokens = split_special_tokens
    return backend


class _PromptEncoder:
    """Treats the text around a subject as markup, and the subject as data."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._special_tokens, self._unknown_token = get_special_tokens(tokenizer), tokenizer.unk_token_id
        self._format_template = cache(self._format_uncached_template)

    @cached_property
    def _chat_header(self) -> str:
        return render_chat_header(self._tokenizer)

    def format_chat(self, text: str, span: tuple[int, ...]) -> tuple[str, tuple[int, ...]]:
        """Return `text` as a chat, and the span of its subject."""
        start, end = span
        prefix, suffix = self._format_template(text[:start], text[end:])
        return prefix + text[start:end] + suffix, (len(prefix), len(prefix) + end - start)

    def encode_texts(self, texts_and_spans: Sequence[tuple[str, tuple[int, ...]]]) -> list[_Encoding]:
        texts = [text for text, _ in texts_and_spans]
        encodings = tokenize_texts(self._tokenizer, texts, split_special_tokens=False)
        return [
            encoding
            if self._special_tokens.keys().isdisjoint(encoding[0])
            else self._split_subject_special_tokens(text, span, *encoding)
            for (text, span), encoding in zip(texts_and_spans, encodings, strict=True)
        ]

    def _format_uncached_template(self, prefix: str, suffix: str) -> tuple[str, str]:
        has_markup = any(token in prefix or token in suffix for token in self._special_tokens.values())
        # The Lab passes stored chats back, and some chat templates write no special token.
        if has_markup or prefix.startswith(self._chat_header):
            return prefix, suffix
        return render_chat(self._tokenizer, prefix, suffix)

    def _split_subject_special_tokens(
        self, text: str, span: tuple[int, ...], tokens: list[int], offsets: _Offsets
    ) -> _Encoding:
        """If a special token overlaps `span`, tokenize the text between the nearest other ones as plain text."""
        special_indices = [
            index
            for index, token in enumerate(tokens)
            # The unknown token also encodes characters outside the vocabulary, which are not markup.
            if token in self._special_tokens
            and (token != self._unknown_token or self._special_tokens[token] in text[slice(*offsets[index])])
        ]
        left_indices = [index for index in special_indices if offsets[index][1] <= span[0]]
        right_indices = [index for index in special_indices if offsets[index][0] >= span[1]]
        if len(left_indices) + len(right_indices) == len(special_indices):
            return tokens, offsets
        first_index = left_indices[-1] + 1 if left_indices else 0
        stop_index = right_indices[0] if right_indices else len(tokens)
        start = offsets[first_index - 1][1] if left_indices else 0
        end = offsets[stop_index][0] if right_indices else len(text)
        ((plain_tokens, plain_offsets),) = tokenize_texts(self._tokenizer, [text[start:end]])
        shifted_offsets = [(left + start, right + start) for left, right in plain_offsets]
        return (
            [*tokens[:first_index], *plain_tokens, *tokens[stop_index:]],
            [*offsets[:first_index], *shifted_offsets, *offsets[stop_index:]],
        )


def _count_chat_tokens(tokenizer: Any) -> int:
    """Return how many more tokens precede a prompt in a chat than in raw text."""
    ((tokens, _),) = tokenize_texts(tokenizer, [render_chat_header(tokenizer)], split_special_tokens=False)
    return len(tokens) - len(_get_leading_special_tokens(tokenizer))


def _get_leading_special_tokens(tokenizer: Any) -> Tokens:
    """Return the special tokens that `tokenizer` prepends. Appended ones are omitted: they would end generation."""
    encoding = _prepare_backend(tokenizer).encode("a")
    return tuple(encoding.ids[: encoding.special_tokens_mask.index(0)])


def _find_span_tokens(offsets: _Offsets, span: tuple[int, ...], text: str) -> list[int]:
    """Return the indices of the tokens whose character `offsets` overlap `span`."""
    indices = [index for index, (start, end) in enumerate(offsets) if start < span[1] and end > span[0]]
    if not indices:
        raise InputError(
            f"The model's tokenizer produces no token for the subject of prompt {text!r}. Rename the subject."
        )
    return indices
