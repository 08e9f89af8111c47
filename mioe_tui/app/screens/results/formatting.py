"""Rendering of the Results screen's heading, scores, intervals and table columns."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from textual.content import Content

from mioe_engine.analysis.results import Results
from mioe_engine.core.types import KINDS, Row
from mioe_engine.modulation import ModulationResults
from mioe_engine.presentation.study_columns import CONFIDENCE_LEVEL, DISENTANGLE, SCORE_COLUMNS
from mioe_engine.presentation.table_spec import ColumnSpec, Format, format_interval, format_value
from mioe_ontologies.common.text import format_count
from mioe_tui.app.styled_text import DOT_SEPARATOR, MUTED, create_content
from mioe_tui.app.widgets.chart import SCORE_AXIS, Axis
from mioe_tui.app.widgets.column_layout import Column

INTERVAL_TITLE = f"{CONFIDENCE_LEVEL} CI"
_DEFAULT_NAME_WIDTH = 21


def render_heading(results: Results | ModulationResults) -> Content:
    """Render the model, progress and ID of `results`, in order of importance, as a narrow screen truncates them."""
    record, parts = results.record, []
    if target := record.settings.get("target"):
        parts.append(create_content(f"target: {target}", "$secondary", limit=40))
    if isinstance(results, ModulationResults) and results.record.site.non_default_names:
        parts.append(create_content(str(results.record.site), "$secondary"))
    if record.settings.get("chat"):
        parts.append(create_content("chat", "$secondary"))
    if checks := record.prompt_checks:
        if checks.is_chat_template_unused:
            parts.append(create_content("chat template unused", "$warning"))
        if checks.unanswerable:
            parts.append(create_content(f"{checks.unanswerable_prompt_count:,} unanswerable", "$warning"))
    if isinstance(results, Results):
        finished_count, planned_count = len(results.trials), results.expected_trial_count
        if finished_count < planned_count:
            parts.append(create_content(f"{finished_count} of {planned_count} trials", "$warning"))
        if results.dropped:
            parts.append(create_content(f"{len(results.dropped):,} dropped"))
        if results.failures:
            parts.append(create_content(f"{len(results.failures)} failed", "$error"))
        verified_count, fact_count = results.verified_fact_counts
        if fact_count:
            parts.append(create_content(f"{verified_count:,} of {format_count(fact_count, 'fact')} verified"))
    elif skipped := results.record.skipped:
        parts.append(create_content(f"{format_count(len(skipped), 'class')} skipped", "$warning"))
    metadata = [
        f"{get_result_kind(results)} {record.id}",
        record.model.dtype,
        f"seed {record.settings.get('seed')}",
        f"dataset {record.dataset_hash[:8]}",
    ]
    model_name = create_content(Path(record.model.name).name, "bold", limit=40)
    return DOT_SEPARATOR.join([model_name, *parts, create_content(" · ".join(metadata), MUTED)])


def get_result_kind(results: Results | ModulationResults) -> str:
    return "study" if isinstance(results, Results) else "modulation"


def render_value(value: float | None, format: Format = "score", style: str = "") -> Content:
    """Render `value` in the registry's `format`, or a dash for None."""
    return create_content("–", MUTED) if value is None else create_content(format_value(value, format), style)


def render_column_value(column: ColumnSpec, row: Row, style: str = "") -> Content:
    """Render the value of `column` in `row`. If there is none, render the column's reason or a dash."""
    text = column.format_value(row)
    return create_content(text or "–", MUTED if column.get_value(row) is None else style)


def render_difference(difference: float | None) -> Content:
    """Render `difference` in green if it is positive, red if negative, and muted if it rounds to 0."""
    style = (
        MUTED if not difference or abs(difference) < 0.0005 else "$success" if difference > 0 else "$error"
    )
    return render_value(difference, "signed", style)


def format_row_interval(row: Row, key: str, format: Format = "score") -> str:
    return format_interval(row[f"{key}_low"], row[f"{key}_high"], format)


def render_estimate(label: str, row: Row, key: str, format: Format = "score") -> Content:
    """Render `label`, the value of `row` at `key`, and its interval if it has one."""
    interval = format_row_interval(row, key, format)
    suffix = f", {INTERVAL_TITLE} {interval}" if interval else ""
    return (
        create_content(f"{label} ", "bold") + render_value(row[key], format, "bold") + create_content(suffix)
    )


def render_score_detail(row: Row, metric: str) -> Content:
    """Render the score `metric` of `row` with its interval, between-seed deviation, lenient score and pair count."""
    if row[metric] is None:
        return create_content(f"{metric.title()} is undefined: no pairs were scored for it.", MUTED)
    parts = [render_estimate(metric.title(), row, metric)]
    if (seed_sd := row[f"{metric}_sd"]) is not None:
        parts.append(create_content(f"{len(row['seeds'])} seeds, sd {seed_sd:.3f}"))
    if (lenient_score := row.get(f"lenient_{metric}")) is not None:
        parts.append(create_content(f"lenient {format_value(lenient_score)}"))
    kinds = [kind for kind in KINDS if metric in (kind, "disentangle")]
    if any(row.get(f"{kind}_families") == 1 for kind in kinds):
        parts.append(create_content("for one template family only", "$warning"))
    pair_count = sum(row[f"{kind}_examples"] for kind in kinds)
    return DOT_SEPARATOR.join([*parts, create_content(format_count(pair_count, "pair"), MUTED)])


def render_interval(row: Row, key: str, width: int, style: str, axis: Axis = SCORE_AXIS) -> Content:
    """Plot the value at `key` as a dot and its interval as a line. A mark at the center of `axis` is no effect."""
    if row[key] is None:
        return Content()
    low, value, high = (
        round(axis.normalize_value(row[key] if bound is None else bound) * (width - 2))
        for bound in (row[f"{key}_low"], row[key], row[f"{key}_high"])
    )
    cells = [Content(" ")] * (width - 1)
    cells[round((width - 2) / 2)] = create_content("┊", MUTED)
    cells[low : high + 1] = [create_content("─", style)] * (high + 1 - low)
    cells[value] = create_content("●", style)
    return Content("").join(cells).pad_left(1)


def render_heat_cell(score: float, width: int) -> Content:
    """Render `score` on blue from 0.5 up and on red below. The opacity grows with the distance from 0.5."""
    background = f"{'$primary' if score >= 0.5 else '$error'} {round(10 + 90 * abs(score - 0.5))}%"
    digits = f"{score:.2f}" if width > 3 else f"{score:.2f}".removeprefix("0")[:3]
    return create_content(digits.center(width), "$foreground on $background").stylize(f"on {background}")


def render_heat_scale() -> Content:
    return Content("").join(render_heat_cell(tenths / 10, 5) for tenths in range(0, 11, 2))


def render_class_name(row: Row) -> Content:
    """Render the `concept` of a modulation's `row`, or a label for the row of medians."""
    return create_content(row["concept"]) if "concept" in row else create_content("Median class", "bold")


def create_name_column[Item](
    title: str,
    render_name: Callable[[Item], Content],
    rows: Iterable[Item],
    min_width: int = _DEFAULT_NAME_WIDTH,
) -> Column[Item]:
    """Create a column that fits its longest name, and shrinks to `min_width` in a narrow table."""
    max_width = max([len(title), *(render_name(row).cell_length for row in rows)])
    return Column(title, render_name, min(max_width, min_width), flex=3, max_width=max_width)


def create_numeric_column[Item](
    title: str,
    get_value: Callable[[Item], float | None],
    width: int = 6,
    format: Format = "score",
    *,
    style: str = "",
    group: str = "",
    key: Any = None,
) -> Column[Item]:
    """Create a right-aligned column. With a `key`, the cursor can select its cells."""

    def render_cell(row: Item, _: int) -> Content:
        return render_value(get_value(row), format, style)

    return Column(title, get_value, width, align_right=True, renderer=render_cell, group=group, key=key)


def create_score_columns[Item](
    group: str, key: Any, get_scores: Callable[[Item], Row | None]
) -> list[Column[Item]]:
    """Create the Cause, Iso and Disentangle columns. The key of each is (`key`, metric)."""

    def create_column(spec: ColumnSpec) -> Column[Item]:
        return create_numeric_column(
            spec.title,
            lambda row: (get_scores(row) or {}).get(spec.key),
            style="bold" if spec is DISENTANGLE else "",
            group=group,
            key=(key, spec.key),
        )

    return list(map(create_column, SCORE_COLUMNS))
