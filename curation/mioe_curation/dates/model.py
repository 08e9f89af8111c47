"""The `Date` type: its canonical text, its accepted spellings and its comparison."""

from dataclasses import dataclass
from math import inf
from typing import Literal

# The standard library's month names follow the locale.
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
DateRelation = Literal["", "before", "by", "after", "not before", "early", "mid", "late", "to", "or"]
_Interval = tuple[float, float]
"""A half-open interval of day numbers."""

_LAST_JULIAN_YEAR = 1923
"""Greece was the last country in Europe to change its calendar."""
_PERIOD_FRACTIONS = {"early": (0.0, 0.5), "mid": (0.25, 0.75), "late": (0.5, 1.0)}
_INEXACT_PRECISION_PENALTY = 10_000


@dataclass(frozen=True, slots=True)
class Date:
    year: int
    """Negative years are BC, with no year 0: -44 is 44 BC."""
    month: int | None = None
    day: int | None = None
    span: int = 1
    """10, 100 or 1000 for the decade, century or millennium that contains `year`."""
    approximate: bool = False
    relation: DateRelation = ""
    """A bound ("before 1200"), a part of a period ("late 1870s"), or the relation to `other` ("to", "or")."""
    other: Date | None = None
    """The end of a range, or the alternative."""

    @property
    def is_exact(self) -> bool:
        """Whether this is one date at its precision, and not an approximation, bound, range or alternative."""
        return not (self.approximate or self.relation)

    @property
    def text(self) -> str:
        """The canonical text that claims store, such as "1879-03-14", "1870s", "c. 44 BC" or "1880 or 1881"."""
        text = f"c. {self._format_nominal()}" if self.approximate else self._format_nominal()
        if self.other:
            # Without an era, "170 to 80" would be an abbreviation of "170 to 180".
            era = " AD" if self.other.text.removeprefix("c. ").isdecimal() and self.other.year < 100 else ""
            return f"{text} {self.relation} {self.other.text}{era}"
        return f"{self.relation} {text}" if self.relation else text

    @property
    def spellings(self) -> tuple[str, ...]:
        """The accepted prefixes of a correct answer. Each spelling of an inexact date includes its qualifier."""
        if self.approximate and not self.relation:
            return tuple(f"{word} {self._format_nominal()}" for word in ("c.", "circa", "about", "around"))
        if self.relation or not self.month:
            return (self.text,)
        year, month = Date(self.year).text, MONTHS[self.month - 1]
        days = (f"{self.day} {month} {year}", f"{month} {self.day}, {year}") if self.day else ()
        return (year, *days, f"{month} {year}", self.text)

    @property
    def precision(self) -> int:
        """A sort key that is greater for a more precise date. Inexact dates sort below all exact ones."""
        penalty = 0 if self.is_exact else _INEXACT_PRECISION_PENALTY
        return bool(self.month) + bool(self.day) - self.span - penalty

    def is_consistent_with(self, other: Date) -> bool:
        """Return whether both values can denote the same day."""
        return self.match(other) is not False

    def match(self, other: Date) -> bool | None:
        """Return True if the dates confirm each other, False if they conflict, and otherwise None.

        Dates confirm each other if they are equal at the coarser precision, or are the same day in the Julian and
        Gregorian calendars. A bound, range or alternative confirms only an exact date that contains all of it.
        """
        if self == other:
            return True
        if not (self.relation or other.relation):
            if self._is_nominally_equal(other):
                return True
            if self.is_exact and other.is_exact:
                return False
        if self._contains(other) or other._contains(self):
            return True
        overlaps = any(
            start < other_end and other_start < end
            for start, end in self._list_intervals()
            for other_start, other_end in other._list_intervals()
        )
        return None if overlaps else False

    def is_before(self, other: Date) -> bool:
        """Return whether this date starts before `other` starts, ignoring the qualifiers of both."""
        return self._get_nominal_interval()[0] < other._get_nominal_interval()[0]

    def _format_nominal(self) -> str:
        if self.month:
            year = f"{self.year:04}" if self.year > 0 else f"{self.year + 1:05}"
            return f"{year}-{self.month:02}" + (f"-{self.day:02}" if self.day else "")
        era = " BC" if self.year < 0 else ""
        first_year = self._get_first_year()
        if self.span >= 100:
            period = "century" if self.span == 100 else "millennium"
            return f"{_format_ordinal(first_year // self.span + 1)} {period}{era}"
        return f"{first_year}{'s' if self.span == 10 else ''}{era}"

    def _get_first_year(self) -> int:
        """Return the smallest unsigned year of the span: the 1870s start with 1870, the 19th century with 1801."""
        offset = 1 if self.span >= 100 else 0
        return (abs(self.year) - offset) // self.span * self.span + offset

    def _is_nominally_equal(self, other: Date) -> bool:
        if self.span == other.span == 1 and not (self.day and other.day):
            return self.year == other.year and (self.month == other.month or not (self.month and other.month))
        (start, end), (other_start, other_end) = self._get_nominal_interval(), other._get_nominal_interval()
        return (
            (start < other_end and other_start < end)
            or self._get_julian_day_number() == other_start == other_end - 1
            or other._get_julian_day_number() == start == end - 1
        )

    def _get_julian_day_number(self) -> int | None:
        if self.month and self.day and self.year <= _LAST_JULIAN_YEAR:
            return _compute_day_number(self.year + (self.year < 0), self.month, self.day, julian=True)
        return None

    def _contains(self, other: Date) -> bool:
        start, end = self._get_nominal_interval()
        return self.is_exact and all(start <= low and high <= end for low, high in other._list_intervals())

    def _get_nominal_interval(self) -> _Interval:
        if self.month:
            year = self.year + (self.year < 0)
            start = _compute_day_number(year, self.month, self.day or 1)
            return start, (start + 1 if self.day else _compute_day_number(year, self.month + 1, 1))
        first_year = self._get_first_year()
        low, high = max(first_year, 1), first_year + self.span - 1
        if self.year < 0:
            low, high = 1 - high, 1 - low
        return _compute_day_number(low, 1, 1), _compute_day_number(high + 1, 1, 1)

    def _get_margin_days(self) -> float:
        """Return how far an approximate date can be off. For a year: 3 years in 1950, and 13 years in 1450."""
        if self.month:
            return 31 if self.day else 183
        return 365.25 * max(2, (2100 - self.year) / 50, self.span / 2)

    def _list_intervals(self) -> list[_Interval]:
        """List the intervals in which the true date can lie."""
        start, end = self._get_nominal_interval()
        margin = self._get_margin_days() if self.approximate else 0
        if fractions := _PERIOD_FRACTIONS.get(self.relation):
            start, end = (start + fraction * (end - start) for fraction in fractions)
        start, end = start - margin, end + margin
        if self.other:
            (other_interval,) = self.other._list_intervals()
            return [(start, end), other_interval] if self.relation == "or" else [(start, other_interval[1])]
        bounds = {
            "before": (-inf, start + 2 * margin),
            "by": (-inf, end),
            "after": (end - 2 * margin, inf),
            "not before": (start, inf),
        }
        return [bounds.get(self.relation, (start, end))]


def _compute_day_number(astronomical_year: int, month: int, day: int, *, julian: bool = False) -> int:
    """Return a consecutive day number. A `month` of 13 is January of the next year."""
    year = astronomical_year - (month < 3)
    days = day + (153 * ((month + 9) % 12) + 2) // 5 + 365 * year + year // 4
    return days if julian else days - year // 100 + year // 400 + 2


def _format_ordinal(number: int) -> str:
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"
