"""Converts the dates and numbers of a column to their canonical text. Codes are never converted."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import filterfalse

from mioe_curation.dates import infer_day_first, parse_date
from mioe_curation.errors import AmbiguousValueError
from mioe_curation.quantities import DecimalMark, infer_decimal_mark, parse_quantity
from mioe_curation.sources.tables.cell_parsing import NumericCell, VerbatimCell
from mioe_ontologies.model import ValueType

FIVE_DIGIT_SERIAL = re.compile(r"\d{5}(?:\.\d+)?")

# Fast paths: these texts are valid and already canonical.
PLAIN_NUMBER = re.compile(r"(?:0|[1-9][0-9]{0,19})(?:\.[0-9]{1,20})?")
PLAIN_DATE = re.compile(r"[1-9][0-9]{3}-(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])")
# The decimal mark depends only on the positions of digits, zeros and separators.
_DIGITS_TO_ONE = str.maketrans("23456789", "1" * 8)

# Codes that the parsers would read: CA 1 as circa 1, and a score or part number such as 2-3 as a range.
_CODE_PATTERNS: dict[ValueType, re.Pattern[str]] = {
    "date": re.compile(r"CA? \d+|\d{1,3}[-–]\d{1,3}|\d{5}-\d+"),
    "quantity": re.compile(r"\d+[-–]\d+"),
}


def is_ambiguous_code(value_type: ValueType, text: str) -> bool:
    """Return whether `text` may be an identifier, which parsing it as `value_type` would change."""
    return isinstance(text, VerbatimCell) or _CODE_PATTERNS[value_type].fullmatch(text) is not None


@dataclass(frozen=True, slots=True)
class ValueFormat:
    """The date order and decimal mark of a column. None means unknown."""

    day_first: bool | None = None
    decimal: DecimalMark | None = None

    @classmethod
    def from_values(cls, value_type: ValueType, texts: Iterable[str]) -> ValueFormat:
        if value_type == "date":
            return cls(day_first=infer_day_first(filterfalse(PLAIN_DATE.fullmatch, texts)))
        if value_type != "quantity":
            return cls()
        shapes = {text.translate(_DIGITS_TO_ONE) for text in texts if not isinstance(text, NumericCell)}
        return cls(decimal=infer_decimal_mark(shapes))

    def with_defaults(self, defaults: ValueFormat) -> ValueFormat:
        return ValueFormat(
            defaults.day_first if self.day_first is None else self.day_first, self.decimal or defaults.decimal
        )

    def normalize_value(self, value_type: ValueType, text: str) -> str | None:
        """Return the canonical form of `text`, or None if it is no `value_type`. Raises `AmbiguousValueError`."""
        if value_type not in ("date", "quantity"):
            return str(text)
        if is_ambiguous_code(value_type, text):
            return None
        if value_type == "date":
            if PLAIN_DATE.fullmatch(text):
                return str(text)
            if FIVE_DIGIT_SERIAL.fullmatch(text):
                raise AmbiguousValueError(
                    f"{text} may be a spreadsheet serial date; format the cell as a date"
                )
            # pandas writes 1879.0 in a year column that has missing values.
            date = parse_date(text.removesuffix(".0"), self.day_first)
            return date.text if date else None
        decimal = "." if isinstance(text, NumericCell) else self.decimal
        if decimal != "," and (decimal or "." not in text) and PLAIN_NUMBER.fullmatch(text):
            return str(text)
        quantity = parse_quantity(text, decimal) or parse_quantity(text, None)
        return quantity.text if quantity else None

    def is_ambiguous(self, value_type: ValueType, text: str) -> bool:
        try:
            self.normalize_value(value_type, text)
        except AmbiguousValueError:
            return True
        return False
