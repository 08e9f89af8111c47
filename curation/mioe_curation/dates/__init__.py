"""Dates with their written precision and uncertainty, and their parser."""

from mioe_curation.dates.model import MONTHS, Date
from mioe_curation.dates.parsing import (
    CALENDAR_NOTE_PATTERN,
    MONTH_PATTERN,
    expand_abbreviated_year,
    infer_day_first,
    parse_date,
)

__all__ = [
    "CALENDAR_NOTE_PATTERN",
    "MONTHS",
    "MONTH_PATTERN",
    "Date",
    "expand_abbreviated_year",
    "infer_day_first",
    "parse_date",
]
