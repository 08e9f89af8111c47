"""The spellings of a curated value that count as a correct model answer."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from mioe_curation.dates import parse_date
from mioe_curation.errors import AmbiguousValueError
from mioe_curation.prompt_units import (
    find_requested_unit,
    is_count,
    list_example_units,
    list_recurrence_spellings,
    list_spellings_with_unit,
    normalize_unit,
)
from mioe_curation.quantities import Quantity, parse_quantity
from mioe_curation.units import is_unstated
from mioe_ontologies.errors import InputError
from mioe_ontologies.model import Value, ValueType

_MIN_ROUNDED_AMOUNT = 100
"""From this amount, dropping the decimals is an error of under 1%: 8,848.86 also accepts 8,848 and 8,849."""

_JUNK_ALIAS = re.compile(
    r"""
    ^[\W_]*$                                    # No letter or digit, as in a flag.
    | ^\([^()]*\)$ | ^\[[^][]*\]$               # Only an annotation, such as "(en)" or "[1]".
    | \{\{ | \[\[ | </?[a-z]+\ ?/?> | &\#?\w+;  # Wiki or HTML markup.
    | :// | ^www\. | ^(?:Category|File|Template|Wikipedia):
    | ^[QP]\d{3,}$                              # A Wikidata ID.
    """,
    re.VERBOSE,
)
_FUNCTION_WORD = re.compile(
    r"a|an|the|and|or|but|as|at|by|for|from|in|of|on|to|with|is|are|was|it|its|this|that|not|no|so|also",
    re.IGNORECASE,
)
"""Matching ignores case, so the alias "IN" would match every completion that starts with "in"."""

_PARTS_FOR_WHOLE = {
    "Netherlands": ("Holland",),
    "Soviet Union": ("Russia", "Soviet Russia"),
    "United Kingdom": ("Great Britain",),
}
"""Colloquial aliases that name only a part of the value, and so are false for the other parts."""


@dataclass(frozen=True, slots=True)
class UnitRequest:
    """What a template implies about the units of an answer."""

    requested_unit: str | None = None
    """The unit that the template names."""
    example_units: tuple[str, ...] = ()
    """If it names none, the units of its few-shot examples."""
    attribute: str = ""

    @classmethod
    def from_template(cls, template: str, attribute: str, unit: str) -> UnitRequest:
        """Return the request of `template` for a value of `attribute` in `unit`."""
        if requested_unit := find_requested_unit(template, attribute, unit):
            return cls(requested_unit, (), attribute)
        return cls(None, tuple(list_example_units(template)), attribute)


_NO_REQUEST = UnitRequest()


def list_accepted_answers(
    value_type: ValueType, values: Iterable[Value], request: UnitRequest = _NO_REQUEST
) -> list[str]:
    """Return the accepted answers for `values`, preferred first: a date's year, a number or an item's label.

    A number is bare only if it is a count, or in the unit of `request`. Otherwise it is followed by its unit.
    """
    answers: list[str] = []
    for value in values:
        if not value.text:
            continue
        texts = [value.text, *(alias for alias in value.aliases if not _is_junk_alias(alias, value.text))]
        if value_type == "quantity":
            answers += _iter_quantity_answers(texts, request)
        elif value_type == "date":
            answers += (answer for text in texts for answer in _list_date_answers(text))
        else:
            answers += texts
    return list(dict.fromkeys(answer for answer in answers if answer.strip()))


def find_unit(values: Iterable[Value]) -> str | None:
    """Return the first unit among the quantities `values`, or None if they have none."""
    quantities = (parse_quantity(value.text) for value in values)
    units = (quantity.unit for quantity in quantities if quantity and not is_unstated(quantity.unit))
    return next(map(normalize_unit, units), None)


def check_unambiguous(value_type: ValueType, values: Iterable[Value]) -> None:
    """Raise `InputError` if `value_type` is "date" and one of `values` has several valid parses."""
    for value in values if value_type == "date" else ():
        try:
            parse_date(value.text)
        except AmbiguousValueError as error:
            raise InputError(f"{error}.") from error


def _is_junk_alias(alias: str, label: str) -> bool:
    alias = alias.strip()
    return bool(
        _JUNK_ALIAS.search(alias)
        or _FUNCTION_WORD.fullmatch(alias)
        or alias in _PARTS_FOR_WHOLE.get(label, ())
    )


def _list_date_answers(text: str) -> tuple[str, ...]:
    with suppress(AmbiguousValueError):
        if date := parse_date(text):
            return (*date.spellings, text)
    return (text,)


def _iter_quantity_answers(texts: Sequence[str], request: UnitRequest) -> Iterator[str]:
    """Yield the answers for one value's `texts`. An alias without a unit has the unit of the text before it."""
    unit = ""
    for text in texts:
        if (quantity := parse_quantity(text)) is None:
            yield text
            continue
        unit = normalize_unit(quantity.unit) or unit
        if unit and is_unstated(unit):
            continue  # The unit is an unlabelled item, so the number cannot be interpreted.
        quantity = replace(quantity, unit=unit)
        if is_count(unit, request.attribute):
            yield from (*_list_numbers(quantity), text)
        elif request.requested_unit:
            yield from _list_converted_numbers(quantity, request.requested_unit)
        else:
            for number in quantity.spellings:
                yield from list_recurrence_spellings(number, unit, request.attribute)
            for answer_unit in dict.fromkeys((unit, *request.example_units)):
                for number in _list_converted_numbers(quantity, answer_unit):
                    yield from list_spellings_with_unit(number, answer_unit)


def _list_converted_numbers(quantity: Quantity, unit: str) -> list[str]:
    """Return the spellings of `quantity` in `unit`, without the unit. It is empty if the dimensions differ."""
    if quantity.unit == unit:
        return _list_numbers(quantity)
    if (converted := quantity.convert_to(unit)) is None:
        return []
    # A conversion has no conventional number of decimals: 10.0 km is 6.21 or 6.2 miles.
    amount, decimal_count = converted.amount, -int(converted.amount.as_tuple().exponent)
    roundings = [round(amount, count) for count in range(decimal_count)] if converted.is_exact else []
    return _list_numbers(converted) + [
        f"{rounded:f}" for rounded in roundings if abs(rounded - amount) * _MIN_ROUNDED_AMOUNT < abs(amount)
    ]


def _list_numbers(quantity: Quantity) -> list[str]:
    """Return the spellings of `quantity` without its unit."""
    is_roundable = quantity.is_exact and abs(quantity.amount) >= _MIN_ROUNDED_AMOUNT
    integers = (int(quantity.amount), round(quantity.amount)) if is_roundable else ()
    return [
        *quantity.spellings,
        *(format(integer, format_spec) for integer in integers for format_spec in ("d", ",")),
    ]
