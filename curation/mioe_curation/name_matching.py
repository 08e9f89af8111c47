"""Fuzzy equality of names."""

import re
import unicodedata
from functools import lru_cache

from mioe_ontologies.model import Value

_TRANSLITERATIONS = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "&": "and"}
# Punctuation that is significant: C#, 1.5, 3-1, -40, B-.
_SIGNIFICANT_PUNCTUATION = re.compile(r"([-#.:/](?:(?<=.#)|(?<=\d.)(?=\d)|(?<=^-)(?=\d)|(?<=-)$))")
_DASH = re.compile("[−–—]")
_URL = re.compile(r"(?:https?:)?(?://)?(?:www\.)?([\w-]+(?:\.[\w-]+)*\.[a-z]{2,})(?:/en)?(/\S*)?")
_DIALING_CODE = re.compile(r"\+\d[\d -]*|\d+")
_PARENTHETICAL = re.compile(r" \(([^()]*)\)")
_MAX_NOUN_WORDS = 4
_COMPANY_SUFFIX = re.compile(r",? (?:Inc|Ltd|LLC|plc|Corp|Corporation|Limited|GmbH|AG|S\.A|N\.V)\.?$")
# A plural, a doubled consonant, and the letters that British and American spellings differ by.
_SPELLING_VARIATION = re.compile(
    r"(?<=....)s$|(?<=([b-df-hj-np-tvwyz]))\1|(?<=..o)u(?=r)|(?<=t)(?:er|re)|(?<=i)[sz](?=ation|e)"
)
# Words for the kind of an entity, which one source includes in its name and another omits. "City" is not a suffix
# here, because Kansas City is not Kansas.
_DIVISION_TERMS = (
    "county|province|region|district|municipality|prefecture|department|governorate|canton|borough|township|parish"
    "|oblast|voivodeship|state|ward|island"
)
_GENERIC_TERM = re.compile(
    rf"^(?:{_DIVISION_TERMS}|city|town) of |^(?:county|mount|lake|river) |-(?:ku|shi|ken|gu|si)$"
    rf"| (?:{_DIVISION_TERMS}|river|language|alphabet|script|people|company|group|holdings|pictures|studios?"
    r"|entertainment|productions|records|games|press|books|publishing)\b",
    re.IGNORECASE,
)
_CODE_RANGE = re.compile(r"(?P<first>\d{1,10})(?:(?P<wildcards>[xX*]{1,6})| ?[-–] ?(?P<last>\d{4,10}))?")


class _NormalizationTable(dict[int, str]):
    """A table for `str.translate` that keeps letters, digits and symbols, and drops Latin accents."""

    def __missing__(self, code_point: int) -> str:
        char = chr(code_point)
        is_significant = unicodedata.category(char)[0] in "LMNS" and not 0x300 <= code_point < 0x370
        self[code_point] = _TRANSLITERATIONS.get(char, char if is_significant else "")
        return self[code_point]


_NORMALIZATION_TABLE = _NormalizationTable()


@lru_cache(maxsize=1 << 12)
def compute_name_key(name: str) -> str:
    """Normalize `name` by removing case, accents, spacing, punctuation and a leading "the"."""
    text = unicodedata.normalize("NFKD", name).casefold().strip().removeprefix("the ")
    if text.isascii() and text[:1].isalpha() and (key := text.replace(" ", "")).isalnum():
        return key  # Fast path for the common case.
    if _DIALING_CODE.fullmatch(text):
        return re.sub(r"\D", "", text).lstrip("0") or "0"
    if "." in text and (url_match := _URL.fullmatch(text)):
        text = url_match[1] + (url_match[2] or "")
    parts = _SIGNIFICANT_PUNCTUATION.split(_DASH.sub("-", text))
    parts[::2] = [part.translate(_NORMALIZATION_TABLE) for part in parts[::2]]
    return "".join(parts) or text


def match_names(left: Value, right: Value) -> bool | None:
    """Return whether `left` and `right` name the same entity, or None if that is undecidable."""
    if left.qid and right.qid:
        return left.qid == right.qid
    if left.link and right.link:
        if have_common_title(left, right):
            return True
        if _is_qualified(left.link + right.link):
            (left_name, left_qualifier), (right_name, right_qualifier) = (
                _split_qualifier(left.link),
                _split_qualifier(right.link),
            )
            if left_name == right_name and left_qualifier != right_qualifier:
                # "London, England" redirects to "London", but "London, Ontario" does not.
                return False if left_qualifier and right_qualifier else None
    left_key, right_key = compute_name_key(left.text), compute_name_key(right.text)
    if left_key and left_key == right_key:
        return True
    (left_primary, left_accepted), (right_primary, right_accepted) = _compute_keys(left), _compute_keys(right)
    # A match between two aliases or two shortened names is inconclusive: both Congos are "Congo".
    if left_primary & right_accepted or right_primary & left_accepted:
        return None if _have_different_qualifiers(left, right) else True
    if (
        not are_names_comparable(left, right)
        or _SPELLING_VARIATION.sub("", left_key) == _SPELLING_VARIATION.sub("", right_key)
        or _compute_broader_keys(left.text) & right_accepted
        or _compute_broader_keys(right.text) & left_accepted
        or _differ_by_generic_term(left.text, right.text)
        or _are_overlapping_code_ranges(left.text, right.text)
    ):
        return None
    return False


def are_names_comparable(left: Value, right: Value) -> bool:
    """Return whether `left` and `right` both have a label, and have names in a common script."""
    if not compute_name_key(left.text) or not compute_name_key(right.text):
        return False
    left_scripts, right_scripts = (_detect_scripts(_compute_keys(value)[1]) for value in (left, right))
    return not left_scripts or not right_scripts or bool(left_scripts & right_scripts)


def have_common_title(left: Value, right: Value) -> bool:
    """Return whether `left` and `right`, which both have a link, lead to the same article."""
    return not {left.link, *left.redirects}.isdisjoint((right.link, *right.redirects))


def split_name(name: str) -> list[str]:
    """Split `name` at commas, without its parenthetical and its company suffix."""
    return _COMPANY_SUFFIX.sub("", _PARENTHETICAL.sub("", name)).split(", ")


def compute_qualifier_keys(value: Value) -> set[str]:
    """Return the keys of the parts after a comma in the text and the link of `value`."""
    names = (name for name in (value.text, value.link) if name and "," in name)
    return {compute_name_key(part) for name in names for part in split_name(name)[1:]}


def split_generic_terms(name: str) -> tuple[str, set[str]]:
    """Split the first part of `name` into a key and its generic terms: "wayne" and "county" for "Wayne County"."""
    name = split_name(name)[0]
    terms = {term.casefold().strip(" -").removesuffix(" of") for term in _GENERIC_TERM.findall(name)}
    return compute_name_key(_GENERIC_TERM.sub("", name)), terms


def compute_index_keys(value: Value) -> set[str]:
    """Return lookup keys for `value`. Two values for which `match_names` is True share at least one key."""
    primary_keys, accepted_keys = _compute_keys(value)
    return primary_keys | accepted_keys | ({value.qid} if value.qid else set())


@lru_cache(maxsize=1 << 12)
def _compute_keys(value: Value) -> tuple[set[str], set[str]]:
    """Return the primary keys and the accepted keys of `value`.

    Primary keys come from its text and link, in full and shortened ("Ulm, Württemberg" to "Ulm"). Accepted keys
    come from its full names and aliases. A redirect counts as a full name.
    """
    full_keys, short_keys = set(), set()
    for name in filter(None, {value.text, value.link}):
        full_keys.add(compute_name_key(name))
        if "(" in name:
            # Wikipedia's "Senate (France)" is Wikidata's "Senate of France".
            full_keys.add(compute_name_key(_PARENTHETICAL.sub(r" of \1", name)))
        if (short_name := split_name(name)[0]) != name:
            short_keys.add(compute_name_key(short_name))
    full_keys.update(map(compute_name_key, value.redirects))
    aliases = set(map(compute_name_key, value.aliases)) - short_keys
    return (full_keys | short_keys) - {""}, (full_keys | aliases) - {""}


def _compute_broader_keys(name: str) -> set[str]:
    """Return the keys of broader terms: "rock" for "hard rock", and "New York" for "Buffalo, New York"."""
    words = name.split()[-_MAX_NOUN_WORDS:] if name.islower() else []
    head_nouns = [" ".join(words[start:]) for start in range(1, len(words))]
    return set(map(compute_name_key, head_nouns + (split_name(name)[1:] if "," in name else [])))


def _have_different_qualifiers(left: Value, right: Value) -> bool:
    """Detect "Portland, Oregon" beside a "Portland" that links to "Portland, Maine"."""
    left_keys, right_keys = compute_qualifier_keys(left), compute_qualifier_keys(right)
    return bool(left_keys and right_keys) and left_keys.isdisjoint(right_keys)


def _differ_by_generic_term(left: str, right: str) -> bool:
    """Detect "Gauteng" beside "Gauteng Province", but not "Columbia Records" beside "Columbia Pictures"."""
    if not _GENERIC_TERM.search(left) and not _GENERIC_TERM.search(right):
        return False
    (left_key, left_terms), (right_key, right_terms) = split_generic_terms(left), split_generic_terms(right)
    return left_key == right_key and (left_terms < right_terms or right_terms < left_terms)


def _are_overlapping_code_ranges(left: str, right: str) -> bool:
    left_range, right_range = _parse_code_range(left), _parse_code_range(right)
    if not left_range or not right_range or len(left_range[0]) != len(right_range[0]):
        return False
    return left_range[0] <= right_range[1] and right_range[0] <= left_range[1]


def _parse_code_range(text: str) -> tuple[str, str] | None:
    """Return the first and the last code of a code such as 06100, or a range such as 06xxx or 06000–06999."""
    if not (match := _CODE_RANGE.fullmatch(text)):
        return None
    first, last = match["first"], match["last"] or match["first"]
    wildcard_count = len(match["wildcards"] or "")
    return (first + "0" * wildcard_count, last + "9" * wildcard_count) if len(first) == len(last) else None


def _is_qualified(title: str) -> bool:
    return "(" in title or "," in title


def _split_qualifier(title: str) -> tuple[str, str]:
    name, _, qualifier = title.replace(" (", ", ").partition(", ")
    return compute_name_key(name), compute_name_key(qualifier)


def _detect_scripts(keys: set[str]) -> set[str]:
    """Return the Unicode scripts (LATIN, GREEK, CJK, ...) of the first letters of `keys`."""
    return {unicodedata.name(key[0], "").partition(" ")[0] for key in keys if key[0].isalpha()}
