import pytest
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import PreTrainedTokenizerFast

from mioe_engine import Study, load_study
from mioe_engine.data.dataset_sampling import DatasetSample
from mioe_engine.data.prompt_checks import check_prompts, find_unanswerable_facts
from support.chat_templates import CHAT_TEMPLATES, TURN_START, make_chat_tokenizer
from support.models import build_row

# As in Qwen's tokenizer, each digit is a token, and so is the space before a number.
DIGIT_SPLITTING_PATTERN = r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+|\s+"


@pytest.fixture(scope="module")
def catalogue(bundled_catalogue):
    return bundled_catalogue


@pytest.fixture(scope="module")
def digit_tokenizer(catalogue):
    """A tokenizer with 1% of Qwen's vocabulary, trained on templates only, so it needs more tokens per name."""
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(DIGIT_SPLITTING_PATTERN), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=1500, initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), show_progress=False
    )
    backend.train_from_iterator([template.text for template in catalogue.templates], trainer)
    return PreTrainedTokenizerFast(tokenizer_object=backend)


def build_sample(*rows):
    return DatasetSample("", {}, [], {"instance_of": list(rows)})


def build_year_row(subject, template="{subject} opened in", answers=("1969",)):
    return build_row(subject, template, relation="year", answers=answers)


def test_default_answer_limit_fits_every_starter_value(catalogue, digit_tokenizer):
    labels = {value.text for claim in catalogue.claims for value in claim.values}
    labels |= {entry.name for entry in catalogue.classes}
    rows = [build_row(label, "{subject} is", answers=[label]) for label in labels]
    assert len(labels) > 2000
    assert (
        max(map(len, digit_tokenizer([" " + label for label in labels])["input_ids"]))
        <= Study().max_answer_tokens
    )
    assert not find_unanswerable_facts(digit_tokenizer, rows, Study().max_answer_tokens)
    years = {label for label in labels if len(label) == 4 and label.isdigit()}
    paper_facts = find_unanswerable_facts(digit_tokenizer, rows, load_study(preset="paper").max_answer_tokens)
    assert years
    assert {fact.tokens for fact in paper_facts if fact.answer in years} == {5}
    assert years <= {fact.answer for fact in paper_facts}


@pytest.mark.parametrize("preset", ["quick", "recommended", "demo"])
def test_presets_other_than_paper_keep_default_answer_limit(preset):
    assert load_study(preset=preset).max_answer_tokens == Study().max_answer_tokens


@pytest.mark.parametrize(
    ("row", "max_tokens", "expected_tokens"),
    [
        (build_year_row("A"), 5, []),
        (build_year_row("A"), 4, [5]),
        (build_year_row("A", "{subject} ("), 4, []),
        (build_year_row("A", "{subject} ("), 3, [4]),
        (build_year_row("A", answers=["20 July 1969", "1969"]), 4, [5]),
        (build_year_row("A", answers=["1969", "69"]), 3, []),
        (build_year_row("A", answers=["The 1975"]), 5, []),
        (build_year_row("A", answers=[]), 1, []),
    ],
)
def test_find_unanswerable_facts_uses_shortest_accepted_answer(
    digit_tokenizer, row, max_tokens, expected_tokens
):
    assert [
        fact.tokens for fact in find_unanswerable_facts(digit_tokenizer, [row], max_tokens)
    ] == expected_tokens


def test_check_prompts_counts_and_names_unanswerable_prompts(digit_tokenizer):
    rows = [
        build_year_row(subject, template) for subject in "ABCD" for template in ("{subject}:", "{subject} in")
    ]
    rows += [build_year_row("E", answers=["90,000"]), build_year_row("F", answers=["69"])]
    checks = check_prompts(digit_tokenizer, Study(max_answer_tokens=3), build_sample(*rows))
    assert [(fact.subject, fact.prompts) for fact in checks.unanswerable] == [
        ("E", 1),
        *((name, 2) for name in "ABCD"),
    ]
    assert checks.notes == [
        "9 prompts can only miss: no accepted answer fits max_answer_tokens=3 "
        "(E, year: 90,000; A, year: 1969; B, year: 1969; and 2 other facts). Set max_answer_tokens to at least 7."
    ]


@pytest.mark.parametrize(
    ("chat_template", "chat", "template", "expected_note"),
    [
        (None, False, "{subject} is", ""),
        (CHAT_TEMPLATES["thinking"], False, "{subject} is", "add --chat"),
        (CHAT_TEMPLATES["thinking"], True, "{subject} is", ""),
        (CHAT_TEMPLATES["thinking"], False, TURN_START + "{subject} is", ""),
        (CHAT_TEMPLATES["thinking"], True, TURN_START + "{subject} is", "does not wrap"),
    ],
)
def test_check_prompts_reports_unused_chat_template(chat_template, chat, template, expected_note):
    sample = build_sample(build_row(TURN_START, template))
    notes = check_prompts(make_chat_tokenizer(chat_template), Study(chat=chat), sample).notes
    assert [expected_note in note for note in notes] == ([True] if expected_note else [])
