"""Reads the rows of a JSON table: an array of objects, JSON Lines or concatenated objects."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from mioe_curation.sources.tables.cell_parsing import ListCell, NumericCell, normalize_cell
from mioe_ontologies.errors import InputError

_ROW_SEPARATOR = re.compile(r"[\s\ufeff,\[\]]*")
# Numbers keep their source text, because 38.0 is more precise than 38.
_DECODER = json.JSONDecoder(parse_int=NumericCell, parse_float=NumericCell, parse_constant=lambda _: None)


def iter_json_records(path: Path, text: str) -> Iterator[tuple[int, dict[str, object]]]:
    """Yield the starting line number and the content of each object."""
    line_number, start, end, open_array_count = 1, 0, 0, 0
    while separator := _ROW_SEPARATOR.match(text, end):
        open_array_count += separator[0].count("[") - separator[0].count("]")
        if separator.end() == len(text):
            break
        line_number, start = line_number + text.count("\n", start, separator.end()), separator.end()
        try:
            record, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}, line {error.lineno}: invalid JSON ({error.msg}). Write each row as {{...}}."
            ) from error
        except RecursionError as error:
            raise InputError(
                f"{path}, line {line_number}: a value nests too deep. Use strings or numbers."
            ) from error
        if not isinstance(record, dict):
            raise InputError(
                f"{path}, line {line_number}: a row is not a JSON object. Write each row as {{...}}."
            )
        yield line_number, record
    if open_array_count:
        raise InputError(f"{path} is truncated: its square brackets are unbalanced. Save it again.")


def convert_json_cell(value: object, *, in_list: bool = False) -> str:
    match value:
        case None:
            return ""
        case NumericCell():
            return value
        case bool():
            return str(value).lower()
        case str():
            value.encode()  # Raises UnicodeEncodeError for a lone surrogate.
            return normalize_cell(value)
        case list() if not in_list:
            return ListCell.from_items([convert_json_cell(item, in_list=True) for item in value])
    raise ValueError("a value is nested")
