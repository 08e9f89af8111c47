"""Selects the reader of a workbook by its content, because programs save one format under another's suffix."""

from pathlib import Path

from mioe_curation.sources.tables.workbooks.ods import read_ods
from mioe_curation.sources.tables.workbooks.sheets import CORRUPTION_ERRORS, Sheet
from mioe_curation.sources.tables.workbooks.xls import read_xls
from mioe_curation.sources.tables.workbooks.xlsx import read_xlsx
from mioe_ontologies.common.bounded_io import read_bytes
from mioe_ontologies.errors import InputError


def read_sheets(path: Path, suffix: str) -> list[Sheet]:
    data = read_bytes(path)
    if not data:
        raise InputError(f"{path} is empty. Save or download it again.")
    if not data.startswith(b"PK"):
        read_workbook = read_xls
    else:
        read_workbook = read_xlsx if b"xl/worksheets/" in data or suffix != ".ods" else read_ods
    try:
        return read_workbook(path, data)
    except CORRUPTION_ERRORS as error:
        raise InputError(
            f"{path} is not an {suffix[1:].upper()} workbook ({error}). "
            "Save it again as .xlsx or .csv, with no password."
        ) from error
