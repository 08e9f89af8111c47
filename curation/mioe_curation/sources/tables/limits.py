"""Size limits of a table. Empty cells count, because each becomes a missing value."""

from mioe_ontologies.errors import InputError

MAX_COLUMNS = 1000
MAX_CELLS = 25_000_000


def check_cell_count(location: object, cell_count: int) -> None:
    if cell_count > MAX_CELLS:
        raise InputError(
            f"{location} has more than {MAX_CELLS:,} cells, including empty cells. "
            "Delete its empty rows and columns, or split it."
        )


def check_shape(location: object, row_count: int, column_count: int) -> None:
    if column_count > MAX_COLUMNS:
        raise InputError(
            f"{location} has more than {MAX_COLUMNS:,} columns. "
            "Use the long format, with one row per value: `subject, class, attribute, value`."
        )
    check_cell_count(location, row_count * column_count)
