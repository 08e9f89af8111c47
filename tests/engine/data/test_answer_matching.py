import re
import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from mioe_engine.data.answer_matching import AnswerMatcher
from support.fuzzing import build_fuzz_settings

COMPETING_LABELS = ["film", "film award", "mountain", "mountain range"]


@pytest.mark.parametrize(
    ("text", "accepted", "expected_hit"),
    [
        (" river.", "river", True),
        (" River", "river", True),
        (' "river", and', "river", True),
        (" a river in", "river", True),
        (' the "Nile"', "Nile", True),
        (" Netherlands", "the Netherlands", True),
        ("\n An  island", "island", True),
        (" riverbank", "river", False),
        (" long river", "river", False),
        (" theatre", "atre", False),
        (" A.", "A", True),
        (" film by", "film", True),
        (" film award.", "film", False),
        (" film award.", "film award", True),
        (" film awarded", "film", True),
        (" film\naward", "film", True),
        (" film.", "film award", False),
        (" 8,848", "8", False),
        (" 8.5", "8", False),
        (" 88", "8", False),
        (" 8, and", "8", True),
        (" 8.", "8", True),
        (" 8,848 m", "8,848", True),
        (" -8", "8", False),
        (" −8°", "-8", True),
        (" Guinea-Bissau", "Guinea", False),
        (" Guinea-Bissau.", "Guinea-Bissau", True),
        (" Guinea - a", "Guinea", True),
        (" C++", "C", False),
        (" C++ and", "C++", True),
        (" O’Neil", "O", False),
        (" Côte d’Ivoire,", "Co\u0302te d'Ivoire", True),
        (" 'red'", "red", True),
        (" anything", "", False),
        ("", "river", False),
    ],
)
def test_match_text_classifies_finished_completion(text, accepted, expected_hit):
    assert (
        AnswerMatcher([accepted], COMPETING_LABELS).match_text(text, finished=True).answer is not None
    ) == expected_hit


@pytest.mark.parametrize(
    ("text", "accepted", "expected_final"),
    [
        (" lake", "river", True),
        (" ri", "river", False),
        (" river", "river", False),
        (" river,", "river", True),
        (" a", "river", False),
        (' "', "river", False),
        (" film aw", "film", False),
        (" film by", "film", True),
        (" film", "river", True),
        (" 8,", "8", False),
        (" Guinea-", "Guinea", False),
        (" S\ufffd", "São Paulo", False),
    ],
)
def test_match_text_is_final_only_when_more_text_cannot_change_result(text, accepted, expected_final):
    assert AnswerMatcher([accepted], COMPETING_LABELS).match_text(text).is_final == expected_final


# Decomposed accents and Hangul, a ligature, a full-width digit, a vowel sign, and letters that case-fold to two.
UNICODE_EDGE_CASES = [
    "\u0301",
    "e",
    "\u1100",
    "\u1161",
    "\u11a8",
    "ﬁ",
    "８",
    "क",
    "ी",
    "ß",
    "İ",
    "\u00a0",
    "’",
    "−",
]
TEXT_FRAGMENTS = st.lists(
    st.sampled_from(["a ", "an", "The ", "film", "award", "8", "é", *" ,.-+\"'\n", *UNICODE_EDGE_CASES]),
    max_size=4,
).map("".join)


@st.composite
def generate_match_case(draw):
    """Draw accepted answers, competing labels and a completion from shared fragments, to make near misses common."""
    prefix, answer, extension, other_answer, suffix = (draw(TEXT_FRAGMENTS) for _ in range(5))
    candidates = [answer, other_answer, answer + extension + suffix]
    accepted = draw(st.lists(st.sampled_from(candidates), min_size=1, max_size=2))
    accepted = [unicodedata.normalize("NFC", label) for label in accepted]
    text = prefix[: draw(st.integers(0, 4))] + answer + extension[: draw(st.integers(0, 8))] + suffix
    return accepted, [answer + extension, answer], text


def is_reference_hit(accepted, competing_labels, text):
    """Apply an independent implementation of the matching rule, with one regular expression per label."""

    def fold_text(raw_text):
        folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKC", raw_text).casefold())
        folded = re.sub("[’‘]", "'", folded.replace("−", "-"))
        return re.sub("^[\"' \n]+", "", re.sub(" +", " ", folded))

    def strip_label(label):
        return re.sub("^(a|an|the) [\"' ]*", "", re.sub("[\"' \n]+\\Z", "", fold_text(label)))

    def match_label(label):
        mark, letter = "\u0300-\u036f\u0940", "[^\\W_]"
        continuations = [f"[{mark}+#]", f"[-']{letter}"]
        continuations += [letter] if re.match(f"{letter}|[{mark}]", label[-1]) else []
        continuations += ["[.,]\\d"] if label[-1].isdigit() else []
        return re.match(
            f"((a|an|the) [\"' ]*+)?{re.escape(label)}(?!{'|'.join(continuations)})", fold_text(text)
        )

    accepted_labels = set(filter(None, map(strip_label, accepted)))
    matches = [label for label in accepted_labels if match_label(label)]
    competing_matches = [
        label
        for label in set(map(strip_label, competing_labels)) - accepted_labels
        if label.startswith(tuple(accepted_labels)) and match_label(label)
    ]
    return bool(matches) and max(map(len, matches)) >= max(map(len, competing_matches), default=0)


@build_fuzz_settings(400)
@given(generate_match_case())
@example((["café"], [], " cafe\u0301 in"))
@example((["दिल्ली"], [], " दिल्लीक"))
def test_match_text_agrees_with_reference_on_every_prefix(case):
    accepted, competing_labels, text = case
    matcher = AnswerMatcher(accepted, competing_labels)
    is_hit = matcher.match_text(text, finished=True).answer is not None
    assert is_hit == is_reference_hit(*case)
    # A token can end at any byte, even inside a character.
    for end in range(len(text.encode()) + 1):
        result = matcher.match_text(text.encode()[:end].decode(errors="replace"))
        assert not result.is_final or (result.answer is not None) == is_hit
