"""Figure labels and deterministic rendering."""

import matplotlib

from mioe_engine.report.document import Figure
from mioe_engine.report.plotting import format_label, render_figure


def test_format_label_transliterates_only_missing_glyphs():
    assert format_label("город 東京 $x$\n") == r"город DongJing $x$\n"


def test_format_label_elides_middle_of_long_text():
    assert format_label("start" + "x" * 500 + "end", 18) == "startxxxxxxx…xend"


def test_render_figure_is_deterministic_under_user_rc_params():
    figure = Figure("figure", "", "", 1, lambda canvas: canvas.subplots().text(0, 0, r"$\notmath$"))
    expected = render_figure(figure)
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "black"}):
        assert render_figure(figure) == expected
