"""The registry's columns adapted to the report's pivoted rows, and the display fields of those rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from mioe_engine.analysis.site_labels import add_site_tag, get_row_site
from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import BOTH_SETTINGS, SETTINGS, Row, Site, format_layer_range
from mioe_engine.presentation import study_columns
from mioe_engine.presentation.table_spec import ColumnSpec
from mioe_engine.report.rows import pivot_column, pivot_rows

INTERVAL_CAPTION = study_columns.INTERVAL_LEGEND


def add_display_fields(rows: Iterable[Row]) -> list[Row]:
    """Add the keys `name`, `place` (the layer range), `method_at_site`, `seed_count` and `muted`."""
    return [
        row
        | {"name": _format_name(row), "place": format_layers(row["layers"])}
        | {"method_at_site": format_method_at_site(row)}
        | {"seed_count": len(row["seeds"]), "muted": row["is_control"]}
        for row in rows
    ]


def _format_name(row: Row) -> str:
    """Return the row's label, without the tuned hyperparameters if its configuration was selected."""
    if not row.get("selected"):
        return str(row["label"])
    steps = row["variant"].get("steps")
    return ", ".join(
        filter(None, [format_method_at_site(row), row["control"], steps and f"{steps:.0f} steps"])
    )


def format_method_at_site(row: Row) -> str:
    return add_site_tag(row["method"], get_row_site(row))


def group_by_site(rows: Iterable[Row], prefix: str = "") -> Iterator[tuple[str, str, list[Row]]]:
    """Yield the rows of each axiom and site, after a name for files and one for titles.

    The site is read from the keys that start with `prefix`. The default site is in neither name.
    """
    groups = group_by(
        rows, lambda row: (row["axiom"], Site(row[f"{prefix}component"], row[f"{prefix}position"]))
    )
    for (axiom, site), site_rows in groups.items():
        yield "-".join([axiom, *site.non_default_names]), add_site_tag(axiom, site), site_rows


def format_layers(layers: Sequence[int]) -> str:
    """Format a layer range with an en dash, which spreadsheets do not parse as a date."""
    return format_layer_range(list(layers)).replace("-", "–")


def describe_configuration(row: Row) -> str:
    noun = "layer" if len(row["layers"]) == 1 else "layers"
    return f"{_format_name(row)} at {noun} {format_layers(row['layers'])} with rank {row['rank']}"


def format_site(row: Row) -> str:
    """Return the layers and the rank in the short form of figure labels, such as `L12 · k16`."""
    return f"L{format_layers(row['layers'])}" + (f" · k{row['rank']}" if row["rank"] else "")


def pivot_settings(rows: Iterable[Row], *index_keys: str) -> list[Row]:
    """Return one row for each configuration and `index_keys`, with keys such as `entity_cause`."""
    return pivot_rows(rows, ["trial", *index_keys], "setting")


def prefix_with_settings(*keys: str) -> list[str]:
    return [f"{setting}_{key}" for setting in SETTINGS for key in keys]


def repeat_for_settings(*columns: ColumnSpec) -> list[ColumnSpec]:
    """Return `columns` once for each setting, with the setting as their group."""
    return [pivot_column(column, setting) for setting in SETTINGS for column in columns]


def build_setting_columns(
    column: ColumnSpec, group: str, settings: Sequence[str] = SETTINGS
) -> list[ColumnSpec]:
    """Return `column` once for each of `settings`, with the setting as its title."""
    return [pivot_column(column, setting, title=setting.title(), group=group) for setting in settings]


def bind_column(column: ColumnSpec, key: str, group: str = "") -> ColumnSpec:
    """Return `column` with its value read from `key`, which is also its CSV header."""
    return replace(column, key=key, group=group, compute_value=None)


LAYERS = bind_column(study_columns.LAYERS, "place")
CONFIGURATION_COLUMNS = (bind_column(study_columns.METHOD, "name"), LAYERS, study_columns.RANK)
FULL_CONFIGURATION_COLUMNS = (bind_column(study_columns.METHOD, "label"), LAYERS, study_columns.RANK)
METHOD_NAME = bind_column(study_columns.METHOD, "method")
SEEDS = bind_column(study_columns.SEEDS, "seed_count")
TRAINING_COLUMNS = (SEEDS, study_columns.TRAINING_PAIRS)
TWIN_COLUMNS = [pivot_column(column, BOTH_SETTINGS) for column in study_columns.TWIN_COLUMNS.values()]
SETTING_SCORE_COLUMNS = repeat_for_settings(*study_columns.SCORE_COLUMNS)
MEAN_DISENTANGLE = pivot_column(study_columns.DISENTANGLE, BOTH_SETTINGS)
SCORE_COLUMNS = (*SETTING_SCORE_COLUMNS, MEAN_DISENTANGLE)
