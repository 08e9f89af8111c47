"""Formatting of values and intervals."""

import pytest

from mioe_engine.presentation.table_spec import format_interval, format_value


@pytest.mark.parametrize(
    ("value", "value_format", "expected_plain", "expected_typeset"),
    [
        (None, "score", "", ""),
        (0, "score", "0.000", ".000"),
        (0.9996, "score", "1.000", "1.000"),
        (-0.0504, "signed", "-0.050", "−.050"),
        (-0.0001, "signed", "+0.000", "+.000"),
        (-10.5, "number", "-10.50", "−10.50"),
        (-0.125, "general", "-0.125", "−0.125"),
        (12345, "count", "12,345", "12,345"),
        (0.0004, "p_value", "< 0.001", "< .001"),
        (False, "text", "no", "no"),
        (["a-b", "c"], "text", "a-b, c", "a-b, c"),
    ],
)
def test_format_value_returns_plain_or_typeset_text(value, value_format, expected_plain, expected_typeset):
    assert format_value(value, value_format) == expected_plain
    assert format_value(value, value_format, typeset=True) == expected_typeset


def test_format_interval_omits_leading_zeros():
    assert format_interval(0.412, 1) == "[.412, 1.000]"
    assert format_interval(-0.05, 0.012, "signed") == "[-.050, +.012]"


@pytest.mark.parametrize(("low", "high"), [(None, None), (0.4, None), (0.5, 0.5)])
def test_format_interval_is_empty_for_missing_or_equal_bounds(low, high):
    assert format_interval(low, high) == ""
