"""Mismatches between a study's prompts and its tokenizer, which would otherwise look like wrong answers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import batched
from typing import Any

from pydantic import BaseModel

from mioe_engine.config.study import Study
from mioe_engine.core.types import Row
from mioe_engine.data.answer_matching import normalize_label
from mioe_engine.data.chat_format import has_chat_template
from mioe_engine.data.dataset_sampling import DatasetSample
from mioe_engine.data.tokenization import get_special_tokens, tokenize_texts
from mioe_ontologies.common.text import format_count
from mioe_ontologies.dataset import Axiom

_OPENING_CHARACTERS = "([{\"'`‘“„«#$"
"""An answer follows these without a space."""
_MAX_NAMED_FACTS = 3


class UnanswerableFact(BaseModel):
    """A fact whose accepted answers are all longer than `max_answer_tokens`, in at least one prompt."""

    axiom: Axiom
    subject: str
    relation: str
    answer: str
    """The accepted answer with the fewest tokens."""
    tokens: int
    prompts: int
    """The number of its prompts that cannot be hits."""


class PromptChecks(BaseModel):
    max_answer_tokens: int
    unanswerable: list[UnanswerableFact]
    """Sorted by `tokens`, in descending order."""
    is_chat_template_unused: bool
    """True if the tokenizer has a chat template, but the prompts are plain text."""
    unwrapped_template_count: int
    """The number of templates that `chat` leaves unchanged, because they have special tokens."""

    @property
    def unanswerable_prompt_count(self) -> int:
        return sum(fact.prompts for fact in self.unanswerable)

    @property
    def notes(self) -> list[str]:
        """One warning for each mismatch, with its remedy."""
        notes = []
        if self.is_chat_template_unused:
            notes.append("Prompts are raw, but the model has a chat template; add --chat to use it.")
        if self.unwrapped_template_count:
            template_count = format_count(self.unwrapped_template_count, "template")
            notes.append(f"--chat does not wrap templates with their own special tokens ({template_count}).")
        if self.unanswerable:  # The longest note is last, because a small screen truncates the list.
            notes.append(self._format_answer_limit_note())
        return notes

    def _format_answer_limit_note(self) -> str:
        names = [
            f"{fact.subject}, {fact.relation}: {fact.answer}" for fact in self.unanswerable[:_MAX_NAMED_FACTS]
        ]
        if other_count := len(self.unanswerable) - len(names):
            names.append(f"and {format_count(other_count, 'other fact')}")
        return (
            f"{format_count(self.unanswerable_prompt_count, 'prompt')} can only miss: no accepted answer fits "
            f"max_answer_tokens={self.max_answer_tokens} ({'; '.join(names)}). "
            f"Set max_answer_tokens to at least {self.unanswerable[0].tokens}."
        )


def check_prompts(tokenizer: Any, study: Study, sample: DatasetSample) -> PromptChecks:
    rows = [row for axiom_rows in sample.rows.values() for row in axiom_rows]
    special_tokens = get_special_tokens(tokenizer).values()
    markup_count = sum(
        any(token in template for token in special_tokens) for template in {row["template"] for row in rows}
    )
    return PromptChecks(
        max_answer_tokens=study.max_answer_tokens,
        unanswerable=find_unanswerable_facts(tokenizer, rows, study.max_answer_tokens),
        is_chat_template_unused=has_chat_template(tokenizer) and not (study.chat or markup_count),
        unwrapped_template_count=markup_count if study.chat else 0,
    )


def find_unanswerable_facts(tokenizer: Any, rows: Iterable[Row], max_tokens: int) -> list[UnanswerableFact]:
    """Return the facts of the `rows` in which every accepted answer needs more than `max_tokens`, longest first."""
    prompt_counts = Counter(
        (row["axiom"], row["subject"], row["relation"], tuple(row["answers"]), _get_separator(row["prompt"]))
        for row in rows
        # A token has at least one byte, so most answers need no tokenization.
        if (answers := row["answers"]) and len(answers[0].encode()) >= max_tokens
    )
    continuations = list(
        {(separator, answer) for *_, answers, separator in prompt_counts for answer in answers}
    )
    token_counts = dict(zip(continuations, _count_answer_tokens(tokenizer, continuations), strict=True))
    facts: dict[tuple[str, ...], UnanswerableFact] = {}
    for (axiom, subject, relation, answers, separator), prompt_count in prompt_counts.items():
        token_count, answer = min((token_counts[separator, answer], answer) for answer in answers)
        if token_count > max_tokens:
            fact = facts.setdefault(
                (axiom, subject, relation),
                UnanswerableFact(
                    axiom=axiom, subject=subject, relation=relation, answer=answer, tokens=0, prompts=0
                ),
            )
            fact.tokens, fact.prompts = max(fact.tokens, token_count), fact.prompts + prompt_count
    return sorted(facts.values(), key=lambda fact: (-fact.tokens, fact.axiom, fact.subject, fact.relation))


def _get_separator(prompt: str) -> str:
    return "" if prompt[-1].isspace() or prompt[-1] in _OPENING_CHARACTERS else " "


def _count_answer_tokens(tokenizer: Any, continuations: Sequence[tuple[str, str]]) -> list[int]:
    """Return the token count of each `(separator, answer)`: as spelled or as normalized, whichever is lower."""
    # Each answer follows an anchor, because SentencePiece adds a space at the start of a text.
    anchors = {" ": "a", "": "\n"}
    texts = [
        anchors[separator] + separator + spelling
        for separator, answer in continuations
        for spelling in (answer, normalize_label(answer))
    ]
    lengths = [len(tokens) for tokens, _ in tokenize_texts(tokenizer, [*anchors.values(), *texts])]
    anchor_lengths = dict(zip(anchors, lengths, strict=False))
    return [
        min(spelling_lengths) - anchor_lengths[separator]
        for (separator, _), spelling_lengths in zip(
            continuations, batched(lengths[len(anchors) :], 2, strict=True), strict=True
        )
    ]
