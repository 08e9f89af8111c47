"""Numbers with their unit, written precision and uncertainty, and their parser."""

from mioe_curation.quantities.model import Quantity
from mioe_curation.quantities.parsing import DecimalMark, infer_decimal_mark, parse_count, parse_quantity

__all__ = ["DecimalMark", "Quantity", "infer_decimal_mark", "parse_count", "parse_quantity"]
