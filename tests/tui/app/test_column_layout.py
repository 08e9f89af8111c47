import pytest

from mioe_tui.app.widgets.column_layout import Column, allocate_column_widths


@pytest.mark.parametrize("cursor_column", range(6))
def test_allocate_column_widths_fits_cursor_column_with_unequal_widths(cursor_column):
    columns = [Column("", str, width, key=index) for index, width in enumerate([4, 4, 4, 4, 14, 14])]
    layout, _ = allocate_column_widths(columns, 32, gap=1, scroll_offset=0, cursor_column=cursor_column)
    assert cursor_column in dict(layout)
    assert sum(width + 1 for _, width in layout) < 32
