"""Greedy decoding with early stopping on the answer match."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from mioe_engine.core.types import Prompt, Tokens
from mioe_engine.data.answer_matching import AnswerMatcher, normalize_text
from mioe_engine.data.tokenization import get_special_tokens
from mioe_engine.engines.base import Engine, NextLogits

# Two tokens after an answer always determine whether it has ended, as in "8" + "," + "848".
_LOOKAHEAD_TOKENS = 2

_MAX_PHRASE_TOKENS = 8
"""The length up to which an output is decoded after its strict match is decided."""

_MAX_BLANK_TOKENS = 6
"""An output that has only whitespace and quotes at this length is a miss."""


@dataclass(frozen=True, slots=True)
class Completion:
    tokens: Tokens
    text: str
    answer_length: int
    """The number of leading `tokens` that form an accepted answer, or 0 for a miss."""
    answer: str


class Decoder:
    def __init__(self, engine: Engine, max_answer_tokens: int) -> None:
        self.engine = engine
        self._max_answer_tokens = max_answer_tokens
        self._max_tokens = max_answer_tokens + _LOOKAHEAD_TOKENS
        tokenizer = engine.model.tokenizer
        self._special_tokens = {*tokenizer.all_special_ids, *get_special_tokens(tokenizer)}

    @torch.no_grad()
    def decode_clean(self, prompts: Sequence[Prompt], matchers: Sequence[AnswerMatcher]) -> list[Completion]:
        return self.decode_completions(self.engine.create_clean_decoder(prompts), matchers)

    def decode_completions(
        self,
        compute_next_logits: NextLogits,
        matchers: Sequence[AnswerMatcher],
        is_complete: Callable[[int, str], bool] = lambda row, text: True,
    ) -> list[Completion]:
        """Decode one row per matcher, until that matcher accepts or rejects the row's text.

        The row then continues until `is_complete(row, text)`, or until it has `_MAX_PHRASE_TOKENS` tokens.
        """
        pending: dict[int, Tokens] = dict.fromkeys(range(len(matchers)), ())
        answer_lengths: dict[int, int] = {}
        completions = {}
        while pending:
            # On a CPU, `max` is twice as fast as `argmax`.
            next_tokens = compute_next_logits(pending.items()).max(-1).indices.tolist()
            for row, token in zip(list(pending), next_tokens, strict=True):
                tokens = pending[row] = (*pending[row], token)
                text = self._decode_text(tokens)
                if row not in answer_lengths:
                    if (answer_length := self._match_answer(tokens, text, matchers[row])) is None:
                        continue
                    answer_lengths[row] = answer_length
                if (
                    token in self._special_tokens
                    or len(tokens) >= _MAX_PHRASE_TOKENS
                    or is_complete(row, text)
                ):
                    answer = self._decode_text(tokens[: answer_lengths[row]])
                    completions[row] = Completion(pending.pop(row), text, answer_lengths[row], answer)
        return [completions[row] for row in range(len(matchers))]

    def _match_answer(self, tokens: Tokens, text: str, matcher: AnswerMatcher) -> int | None:
        """Return the number of leading `tokens` that form an accepted answer: 0 for a miss, None if undecided."""
        is_finished = (
            tokens[-1] in self._special_tokens
            or len(tokens) == self._max_tokens
            or (len(tokens) >= _MAX_BLANK_TOKENS and not normalize_text(text))
        )
        result = matcher.match_text(text, finished=is_finished)
        if not result.is_final:
            return None
        return self._count_answer_tokens(tokens, matcher, result.answer) if result.answer else 0

    def _count_answer_tokens(self, tokens: Tokens, matcher: AnswerMatcher, answer: str) -> int:
        """Return the length of the shortest prefix that matches `answer`, or 0 if it exceeds `max_answer_tokens`."""
        for length in range(1, min(len(tokens), self._max_answer_tokens) + 1):
            if matcher.match_text(self._decode_text(tokens[:length]), finished=True).answer == answer:
                return length
        return 0

    def _decode_text(self, tokens: Tokens) -> str:
        tokenizer = self.engine.model.tokenizer
        return str(tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False))
