"""Parser for numbers with optional units. It consumes the whole text and preserves its precision."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from typing import Literal

from mioe_curation.errors import AmbiguousValueError
from mioe_curation.quantities.model import SCALE_EXPONENTS, Quantity, QuantityRelation
from mioe_curation.units import CURRENCY_CODES, WORD_CURRENCY_CODES, resolve_unit

DecimalMark = Literal[".", ","]

_DECIMAL_MARKS: tuple[DecimalMark, ...] = (".", ",")
_SCALE_ABBREVIATIONS = {"mn": "million", "mln": "million", "bn": "billion", "tn": "trillion"}
# After a currency sign, "m" cannot be metres.
_CURRENCY_SCALES = {"k": "thousand", "m": "million", "b": "billion", "t": "trillion"}
_MAX_NEGLIGIBLE_UNCERTAINTY = Decimal("0.01")
"""Up to this relative uncertainty, a measurement such as 71492 ± 4 km counts as exact."""
_MAX_LENGTH = 120

_SCALE = "|".join([*SCALE_EXPONENTS, *_SCALE_ABBREVIATIONS])
_CURRENCY_SIGNS = "$€£¥₹"
_DIGITS = r"\d+(?:[,.'’]\d+| \d{3}(?!\d))*|[.,]\d+"
_UNIT_WORD = rf"(?:[^\W\d_²³¹⁰-⁹¼-¾⅐-⅞]|[%°‰/{_CURRENCY_SIGNS}])[\w°/·^.⁻{_CURRENCY_SIGNS}-]*"
_QUANTITY = re.compile(
    rf"(?P<sign>[-+])?(?:(?P<money>(?-i:[A-Z]{{0,3}}[{_CURRENCY_SIGNS}]|[A-Z]{{3}}(?= ))) ?(?P<late_sign>-)?)?"
    rf"(?P<digits>{_DIGITS})(?P<fraction>[ +]\d\d?[/⁄]\d\d?(?!\d)| ?[¼-¾⅐-⅞])?"
    rf"(?: ?(?:±|\+/-) ?(?P<uncertainty>{_DIGITS}))?"
    r"(?:(?:(?P<exponent_mark>e)| ?[×x] ?10\^)(?P<power>[-+]?\d{1,3}))?"
    rf"(?: ?(?P<scale>{_SCALE})s?\b)?(?P<plus>\+)?(?P<gap> ?)(?P<unit>{_UNIT_WORD}(?: {_UNIT_WORD}){{0,6}})?",
    re.IGNORECASE,
)
# Fast path for the most common format in claims.
_SIMPLE_QUANTITY = re.compile(
    r"(-?(?:0|[1-9]\d{0,19})(?:\.\d{1,20})?)(?: ([a-z]{1,20}[23]?(?: [a-z]{1,20})?))?"
)
# Words that change the value, and numbers other than exponents and QIDs, cannot be a part of a unit.
_NON_UNIT_WORDS = re.compile(
    rf"(?<![^ ])(?:(?:{_SCALE}|hundred|dozen|quadrillion|milliard|lac|mio|mill|bil)s?|half|or|to"
    r"|and (?:over|above|up|under|below)|plus|minus|more"
    r"|less|fewer|max|maximum|minimum|approx|approximately|est|estimated?|least|most|[×x]\d+)\b|(?<![Q\d])\d\d|/\d",
    re.IGNORECASE,
)
# A suffix that follows the digits without a space and is not listed here makes the text a code: 221B, 4x4, 5k.
_ATTACHED_UNIT = re.compile(
    rf"(?:[%°‰/{_CURRENCY_SIGNS}][^ ]*|(?:[mgshlt]|[a-zµμ]{{2,}}|(?:[kKMGT]i?|m)[A-Z][a-z]*|Hz|Pa|USD|EUR|GBP)"
    r"[23²³]?(?:/[^ ]+)?\.?)(?: .*)?"
)
# A telephone number or an identifier, such as 555-0123. The end of a range, as in 500-1000, is usually rounded.
_HYPHENATED_CODE = re.compile(r"\+\d+-\d+|\d+-\d{2,}[1-9]")
_ORDINAL_OR_DECADE = re.compile(r"\d(?:st|nd|rd|th)\b|\b[12]\d\d0s\b")
# Each entry is (larger unit, smaller unit, smaller units per larger unit, result unit).
_COMPOUND_UNITS = [
    (re.compile(rf"(\d+) ?(?:{larger}),? ?(\d+(?:\.\d+)?) ?(?:{smaller})"), ratio, unit)
    for larger, smaller, ratio, unit in (
        ("ft|feet|foot|['′]", 'in|inch(?:es)?|["″]', 12, "in"),
        ("st|stone", "lbs?|pounds?", 14, "lb"),
        ("h|hrs?|hours?", "m|mins?|minutes?", 60, "min"),
        ("min|minutes?", "s|secs?|seconds?", 60, "s"),
    )
]
# A leading zero marks a code, and all digit groups have the same separator.
_DIGIT_PATTERNS = {
    mark: re.compile(
        rf"(?:0?|[1-9]\d*|[1-9]\d{{0,2}}([{group_separator} '’])\d{{3}}(?:\1\d{{3}})*|[1-9]\d?(?:,\d\d)+,\d{{3}})"
        rf"(?:[{mark}]\d+)?"
    )
    for mark, group_separator in (".,", ",.")
}
_DIGIT_TRANSLATIONS = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}
_SUPERSCRIPT_EXPONENT = re.compile("(?<=10)[⁻⁰¹²³⁴-⁹]+")
_SUPERSCRIPT_TO_ASCII = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
_APPROXIMATION = re.compile(
    r"(?:(?:circa|about|around|roughly|nearly|almost|some|approx(?:imately)?|(?:an )?estimated|est|(?-i:ca?)) "
    r"|(?:approx|est|ca?)\. ?|[~≈∼] ?)(?P<prefixed>.+)"
    r"|(?P<suffixed>.+?)(?: ?\?| \(?(?:approx(?:\.|imately)?|est(?:\.|imated?)?|or so)\)?)",
    re.IGNORECASE,
)
_BOUND_PATTERNS: dict[QuantityRelation, re.Pattern[str]] = {
    "at least": re.compile(
        r"(?:(?:at least|not? (?:less|fewer) than|minimum|min\.) |(?:≥|>=) ?)(.+)|(.+) (?:or more|minimum|plus)",
        re.IGNORECASE,
    ),
    "at most": re.compile(
        r"(?:(?:at most|up to|not? more than|maximum|max\.) |(?:≤|<=) ?)(.+)|(.+) (?:or (?:less|fewer)|maximum|max\.?)",
        re.IGNORECASE,
    ),
    "over": re.compile(r"(?:(?:over|above|(?:more|greater) than|in excess of) |> ?)(.+)", re.IGNORECASE),
    "under": re.compile(r"(?:(?:under|below|(?:less|fewer) than) |< ?)(.+)", re.IGNORECASE),
}
_PAIR = re.compile(
    r"between (?P<low>.+?) and (?P<high>.+)"
    r"|(?:from |either )?(?P<first>.+?)(?: (?P<word>to|or) | ?[–—] ?|(?<![\d.]e)(?<!\^) ?- ?)(?P<second>.+)",
    re.IGNORECASE,
)


def parse_quantity(text: str, decimal: DecimalMark | None = ".") -> Quantity | None:
    """Parse all of `text` as a number, an approximation, a bound, a range or two alternatives, or return None.

    If `decimal` is None, the decimal mark is inferred, and 1,234 or 1.234 raises `AmbiguousValueError`.
    """
    if decimal == "." and (simple_match := _SIMPLE_QUANTITY.fullmatch(text)):
        unit = simple_match[2] or ""
        if _is_unit(unit):
            return Quantity(Decimal(simple_match[1]), unit)
    text = _normalize_text(text)
    if not any(map(str.isdecimal, text)):
        return None
    return _parse_number(text, decimal) or _parse_approximable(text, decimal) or _parse_bound(text, decimal)


def parse_count(text: str) -> Quantity | None:
    """Parse `text` as a number of things. A count is an integer, so 16.814 is 16814, and 16.81 is None."""
    for decimal in _DECIMAL_MARKS:
        quantity = parse_quantity(text, decimal)
        if quantity and _is_integer(quantity) and (not quantity.other or _is_integer(quantity.other)):
            return quantity
    return None


def infer_decimal_mark(texts: Iterable[str]) -> DecimalMark | None:
    """Infer the decimal mark from the unambiguous numbers in `texts`. Return None unless they agree on one."""
    matches = (_QUANTITY.fullmatch(_split_approximation(_normalize_text(text))[0]) for text in texts)
    candidates = (_list_digit_candidates(match["digits"]) for match in matches if match)
    marks = {mark for numbers_by_mark in candidates if len(numbers_by_mark) == 1 for mark in numbers_by_mark}
    return marks.pop() if len(marks) == 1 else None


def _is_integer(quantity: Quantity) -> bool:
    # 16.000 has an integer value, but three zero decimals are a digit group.
    amount = quantity.amount
    return amount == amount.to_integral_value() and amount.as_tuple().exponent != -3


def _normalize_text(text: str) -> str:
    if len(text) > _MAX_LENGTH:
        return ""
    text = " ".join(text.split()).replace("−", "-")
    return _SUPERSCRIPT_EXPONENT.sub(lambda match: "^" + match[0].translate(_SUPERSCRIPT_TO_ASCII), text)


def _split_approximation(text: str) -> tuple[str, bool]:
    """Return `text` without a marker such as "about", and whether it had one."""
    match = _APPROXIMATION.fullmatch(text)
    return (match["prefixed"] or match["suffixed"], True) if match else (text, False)


def _parse_approximable(text: str, decimal: DecimalMark | None) -> Quantity | None:
    """Parse a number or a pair of numbers, with an optional approximation marker."""
    text, approximate = _split_approximation(text)
    quantity = _parse_number(text, decimal) or _parse_pair(text, decimal)
    return replace(quantity, approximate=True) if quantity and approximate else quantity


def _parse_bound(text: str, decimal: DecimalMark | None) -> Quantity | None:
    for relation, pattern in _BOUND_PATTERNS.items():
        if match := pattern.fullmatch(text):
            quantity = _parse_approximable(match[1] or match[2], decimal)
            return replace(quantity, relation=relation) if quantity and not quantity.relation else None
    return None


def _parse_pair(text: str, decimal: DecimalMark | None) -> Quantity | None:
    """Parse a range or two alternatives. The numbers share their unit and scale, as in "$5–7 million"."""
    match = _PAIR.fullmatch(text)
    if not match or _HYPHENATED_CODE.fullmatch(text):
        return None
    first = _parse_number(match["low"] or match["first"], decimal)
    second = _parse_number(match["high"] or match["second"], decimal)
    if not (first and second and first.is_exact and second.is_exact):
        return None
    if first.unit and second.unit and first.unit != second.unit:
        return None
    if not first.scale and abs(first.digits) <= abs(second.digits):
        first = replace(first, scale=second.scale)
    relation: QuantityRelation = "or" if (match["word"] or "").lower() == "or" else "to"
    if first.amount >= second.amount and (relation == "to" or second.scale):
        return None
    return replace(first, unit=first.unit or second.unit, relation=relation, other=replace(second, unit=""))


def _parse_number(text: str, decimal: DecimalMark | None) -> Quantity | None:
    for pattern, ratio, unit in _COMPOUND_UNITS:
        if compound_match := pattern.fullmatch(text):
            return Quantity(Decimal(compound_match[1]) * ratio + Decimal(compound_match[2]), unit)
    match = _QUANTITY.fullmatch(text)
    if not match or _is_code(match) or not (unit_and_scale := _parse_unit_and_scale(match)):
        return None
    digits = _parse_digits(match["digits"], decimal)
    if digits is not None and match["fraction"]:
        digits = _add_fraction(digits, match["fraction"])
    if digits is None:
        return None
    sign, exponent = "-" if "-" in (match["sign"], match["late_sign"]) else "", f"e{match['power'] or 0}"
    unit, scale = unit_and_scale
    quantity = Quantity(Decimal(sign + digits + exponent), unit, scale)
    if match["uncertainty"]:
        if (uncertainty_digits := _parse_digits(match["uncertainty"], decimal)) is None:
            return None
        uncertainty = Quantity(Decimal(uncertainty_digits + exponent), scale=scale)
        if uncertainty.digits > abs(quantity.digits) * _MAX_NEGLIGIBLE_UNCERTAINTY:
            # The canonical text has no exponent, because one exponent would apply to both numbers.
            return replace(
                quantity,
                digits=Decimal(f"{quantity.digits:f}"),
                relation="±",
                other=replace(uncertainty, digits=Decimal(f"{uncertainty.digits:f}")),
            )
    return replace(quantity, relation="at least") if match["plus"] else quantity


def _is_code(match: re.Match[str]) -> bool:
    """Return whether a `_QUANTITY` match is an identifier, such as 221B, 2E10, ISO 9001 or TOP 40."""
    if _ORDINAL_OR_DECADE.search(match[0]):
        return True
    if money := match["money"]:
        has_amount_format = match["scale"] or not match["digits"].isdecimal()
        return money.isalpha() and not (
            money in CURRENCY_CODES or (money in WORD_CURRENCY_CODES and has_amount_format)
        )
    if match["exponent_mark"] == "E" and (match["digits"] + match["power"]).isdecimal():
        return True
    return bool(match["unit"] and not match["gap"] and not _ATTACHED_UNIT.fullmatch(match["unit"]))


def _parse_unit_and_scale(match: re.Match[str]) -> tuple[str, str] | None:
    scale, unit, money = (match["scale"] or "").lower(), match["unit"] or "", match["money"]
    if money:
        first_word, _, remainder = unit.partition(" ")
        if not scale and first_word.lower() in _CURRENCY_SCALES:
            scale, unit = _CURRENCY_SCALES[first_word.lower()], remainder
        # "$5 CAD" is in Canadian dollars.
        if unit and (unit in CURRENCY_CODES or resolve_unit(unit) == resolve_unit(money)):
            money = ""
        unit = f"{money} {unit}".strip()
    return (unit, _SCALE_ABBREVIATIONS.get(scale, scale)) if _is_unit(unit) else None


@lru_cache(maxsize=1024)
def _is_unit(text: str) -> bool:
    return not _NON_UNIT_WORDS.search(text)


def _add_fraction(digits: str, fraction: str) -> str | None:
    """Return the decimal digits of a mixed number, such as 5½ or 5 1/2."""
    numerator, denominator = map(int, re.findall(r"\d+", unicodedata.normalize("NFKC", fraction)))
    if not digits.isdecimal() or not 0 < numerator < denominator:
        return None
    return digits + f"{numerator / denominator:.6f}".rstrip("0").removeprefix("0")


def _parse_digits(digits: str, decimal: DecimalMark | None) -> str | None:
    """Return `digits` without group separators and with a decimal point, or None if they are malformed."""
    candidates = _list_digit_candidates(digits)
    if decimal is None and len(set(candidates.values())) > 1:
        raise AmbiguousValueError(f"the separator in {digits} may be a thousands or a decimal separator")
    return candidates.get(decimal) if decimal else next(iter(candidates.values()), None)


def _list_digit_candidates(digits: str) -> dict[DecimalMark, str]:
    """Map each decimal mark under which `digits` is valid to the number without separators."""
    return {
        mark: digits.translate(_DIGIT_TRANSLATIONS[mark])
        for mark in _DECIMAL_MARKS
        if _DIGIT_PATTERNS[mark].fullmatch(digits)
    }
