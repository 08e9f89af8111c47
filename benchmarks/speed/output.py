"""Markdown output."""

from collections.abc import Mapping, Sequence


def print_table(rows: Sequence[Mapping[str, object]]) -> None:
    columns = list(dict.fromkeys(key for row in rows for key in row))
    cell_rows = [columns, ["---", *["--:"] * (len(columns) - 1)]]
    cell_rows += [[str(row.get(column, "")) for column in columns] for row in rows]
    print_paragraph("\n".join(f"| {' | '.join(cells)} |" for cells in cell_rows))


def print_paragraph(text: str) -> None:
    print(text, end="\n\n", flush=True)
