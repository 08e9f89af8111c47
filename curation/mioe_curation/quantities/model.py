"""The `Quantity` type: its canonical text, its accepted spellings, unit conversion and comparison."""

from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache
from typing import Literal

from mioe_curation.units import Unit, is_unstated, resolve_unit

QuantityRelation = Literal["", "over", "at least", "under", "at most", "to", "or", "±"]
_Interval = tuple[Decimal, Decimal]

SCALE_EXPONENTS = {"thousand": 3, "lakh": 5, "million": 6, "crore": 7, "billion": 9, "trillion": 12}
_HALF = Decimal("0.5")
_INFINITY = Decimal("Infinity")
_MAX_RELATIVE_ROUNDING = Decimal("0.01")
_APPROXIMATION_MARGIN = Decimal("0.1")
"""The relative error that "about" allows."""
_CONVERSION_ERROR = Decimal("1e-12")
"""The relative error of a conversion factor, which is a float."""


@dataclass(frozen=True, slots=True)
class Quantity:
    digits: Decimal
    """The number with its written precision: 38.0 is more precise than 38."""
    unit: str = ""
    scale: str = ""
    """A word such as "million"."""
    approximate: bool = False
    relation: QuantityRelation = ""
    """A bound ("over 5000"), or the relation to `other` ("to", "or", "±")."""
    other: Quantity | None = None
    """The end of a range, the alternative or the uncertainty. It is in `unit`, and has no unit of its own."""

    @property
    def is_exact(self) -> bool:
        """Whether this is one number at its precision, and not an approximation, bound, range or alternative."""
        return not (self.approximate or self.relation)

    @property
    def amount(self) -> Decimal:
        """The first number, times its scale."""
        return self.digits.scaleb(SCALE_EXPONENTS[self.scale]) if self.scale else self.digits

    @property
    def tolerance(self) -> Decimal:
        """The maximum rounding error of `amount`: half a unit of the last written digit.

        Trailing zeros, as in 6,400 or 357,000, also count as rounding, up to 1% of `amount`.
        """
        amount = abs(self.amount)
        digit_tolerance = _compute_half_ulp(amount)
        if amount < 1000 or digit_tolerance < _HALF or int(amount) % 100:
            return digit_tolerance
        return max(
            digit_tolerance, min(_compute_half_ulp(amount.normalize()), amount * _MAX_RELATIVE_ROUNDING)
        )

    @property
    def interval(self) -> _Interval:
        """The smallest and the largest possible value. One of them is infinite for a bound."""
        lows, highs = zip(*self._list_intervals(), strict=True)
        return min(lows), max(highs)

    @property
    def text(self) -> str:
        """The canonical text that claims store, such as "3.6 million", "c. 5000 m", "over 40" or "5 to 7 km"."""
        words = ["c." if self.approximate else "", self._format_number(), self.scale]
        if self.other:
            if self.other.scale == self.scale:
                words.pop()
            words += [self.relation, self.other.text]
        elif self.relation:
            words.insert(0, self.relation)
        return " ".join(filter(None, (*words, self.unit)))

    @property
    def spellings(self) -> tuple[str, ...]:
        """The accepted prefixes of a correct answer. Each spelling of an inexact value includes its qualifier."""
        if self.other:
            return (replace(self, unit="").text,)
        scaled_text = f"{self._format_number()} {self.scale}".strip()
        numbers = dict.fromkeys((scaled_text, f"{self.amount:f}", f"{self.amount:,f}"))
        if self.is_exact:
            return tuple(numbers)
        qualifiers = (self.relation,) if self.relation else ("c.", "about", "around", "approximately")
        return tuple(f"{qualifier} {number}" for qualifier in qualifiers for number in numbers)

    def convert_to(self, unit_name: str) -> Quantity | None:
        """Convert to `unit_name` without losing precision, or return None if the dimensions differ."""
        source_unit, target_unit = resolve_unit(self.unit), resolve_unit(unit_name)
        if source_unit == target_unit:
            return replace(self, unit=unit_name)
        if source_unit.dimension != target_unit.dimension:
            return None
        factor, offset = _compute_conversion(source_unit, target_unit)
        exponent = min((2 * _compute_half_ulp(self.amount) * factor).adjusted(), 0)
        digits = Decimal(f"{self.amount * factor + offset:.{-exponent}f}")
        other = self.other and replace(self.other, unit=self.unit).convert_to(unit_name)
        if other:
            other = Quantity(
                other.digits - round(offset, -exponent) if self.relation == "±" else other.digits
            )
        return replace(self, digits=digits, unit=unit_name, scale="", other=other)

    def is_consistent_with(self, other: Quantity, relative_tolerance: float = 0.0) -> bool:
        """Return whether both quantities can denote the same value."""
        return self.match(other, relative_tolerance) is not False

    def match(self, other: Quantity, relative_tolerance: float = 0.0) -> bool | None:
        """Return True if the quantities confirm each other, False if they conflict, and otherwise None.

        They confirm each other if they differ by at most the rounding error of either one, or by
        `relative_tolerance`. A bound, range or alternative confirms only an equal one.
        """
        if self.unit == other.unit:
            if self.digits == other.digits and self == other:  # Fast path for the common case.
                return True
            return self._match_converted(other, relative_tolerance)
        unit, other_unit = resolve_unit(self.unit), resolve_unit(other.unit)
        if unit == other_unit:
            return self._match_converted(other, relative_tolerance)
        if unit.dimension == other_unit.dimension:
            return self._match_converted(other, relative_tolerance, _compute_conversion(other_unit, unit))
        if is_unstated(self.unit) or is_unstated(other.unit):
            return self._match_converted(other, relative_tolerance) or None
        return False if unit.physical and other_unit.physical else None

    def _match_converted(
        self, other: Quantity, relative_tolerance: float, conversion: tuple[Decimal, Decimal] | None = None
    ) -> bool | None:
        """Implement `match`. `conversion` is the (factor, offset) from the unit of `other` to `self.unit`."""
        factor, offset = conversion or (1, 0)
        amount, other_amount = self.amount, other.amount * factor + offset
        if amount == other_amount and (self.relation, self.other) == (other.relation, other.other):
            return True
        magnitude = max(abs(amount), abs(other_amount))
        allowed_difference = magnitude * Decimal(str(relative_tolerance)) if relative_tolerance else 0
        if self.relation in ("", "±") and other.relation in ("", "±"):
            difference = abs(amount - other_amount) - (magnitude * _CONVERSION_ERROR if conversion else 0)
            # The tolerances are slow to compute, so each is evaluated only if it is needed.
            if (
                difference <= allowed_difference
                or difference <= other.tolerance * factor
                or difference <= self.tolerance
            ):
                return True
        if self.is_exact and other.is_exact:
            return False
        overlaps = any(
            low <= other_high * factor + offset + allowed_difference
            and other_low * factor + offset <= high + allowed_difference
            for low, high in self._list_intervals()
            for other_low, other_high in other._list_intervals()
        )
        return None if overlaps else False

    def _list_intervals(self) -> list[_Interval]:
        """List the closed intervals in which the true value can lie."""
        margin = max(self.tolerance, abs(self.amount) * _APPROXIMATION_MARGIN if self.approximate else 0)
        low, high = self.amount - margin, self.amount + margin
        if self.other:
            if self.relation == "±":
                return [(low - self.other.amount, high + self.other.amount)]
            other_interval = replace(self.other, approximate=self.approximate).interval
            return [(low, high), other_interval] if self.relation == "or" else [(low, other_interval[1])]
        if self.relation in ("over", "at least"):
            return [(low if self.approximate else self.amount, _INFINITY)]
        return [(-_INFINITY, high if self.approximate else self.amount) if self.relation else (low, high)]

    def _format_number(self) -> str:
        # Expanding 2e6 would overstate its precision.
        return f"{self.digits:e}" if _compute_half_ulp(self.digits) > 1 else f"{self.digits:f}"


@lru_cache(maxsize=1024)
def _compute_conversion(source_unit: Unit, target_unit: Unit) -> tuple[Decimal, Decimal]:
    """Return the (factor, offset) that converts an amount in `source_unit` to `target_unit`."""
    factor = source_unit.factor / target_unit.factor
    offset = (source_unit.offset - target_unit.offset) / target_unit.factor
    return Decimal(f"{factor:.13g}"), Decimal(f"{offset:.13g}")


def _compute_half_ulp(number: Decimal) -> Decimal:
    """Return half a unit in the last place (ULP) of `number`."""
    return Decimal(5).scaleb(int(number.as_tuple().exponent) - 1)
