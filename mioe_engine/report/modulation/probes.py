"""The sections on the concept vectors: their accuracy as classifiers, and their pairwise similarity."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from mioe_engine.core.types import Row
from mioe_engine.modulation import ModulationResults
from mioe_engine.presentation.modulation_columns import LAYER, PROBE_COLUMNS
from mioe_engine.presentation.modulation_tables import MODULATION_ANALYSES
from mioe_engine.presentation.table_spec import AXIOM
from mioe_engine.report import plotting
from mioe_engine.report.document import Block, CsvFile, Figure, Notice, Table, collect_notices
from mioe_engine.report.modulation.curves import DIRECTION_STYLES
from mioe_engine.report.rows import group_by_key, pivot_column, pivot_rows

_MAX_LABELED_CLASSES = 70


def build_probe_blocks(results: ModulationResults) -> Iterator[Block]:
    rows = results.probes()
    if not rows:
        yield Notice(MODULATION_ANALYSES["probes"].empty_message)
        return
    caption = (
        "How well each direction separates members from non-members on test subjects, averaged over classes."
    )
    if len(group_by_key(rows, "layer")) > 1:
        yield Figure(
            "probes",
            "Probe accuracy by layer",
            f"{caption} Accuracy is balanced, so chance is .5.",
            2.3,
            partial(_draw_probe_accuracy, rows),
        )
    direction_columns = [
        pivot_column(column, direction, group=direction)
        for direction in group_by_key(rows, "direction")
        for column in PROBE_COLUMNS
    ]
    yield Table(
        "probes",
        "Probe accuracy",
        f"{caption} Accuracy is balanced, and AUC is the area under the ROC curve; chance is .5 for both.",
        [LAYER, *direction_columns],
        pivot_rows(rows, ["axiom", "layer"], "direction"),
        group_key="axiom",
    )
    yield CsvFile("probes-by-class", "The same scores for each class", results.probes(by_class=True))


def _draw_probe_accuracy(rows: Sequence[Row], canvas: Canvas) -> None:
    handles: dict[str, Artist] = {}
    rows_by_axiom = group_by_key(rows, "axiom")
    grid = plotting.create_panels(canvas, len(rows_by_axiom), len(rows_by_axiom), sharey=True)
    for (axiom, axiom_rows), axes in zip(rows_by_axiom.items(), grid, strict=True):
        axes.axhline(0.5, color=plotting.GRAY, linewidth=0.7, linestyle=":")
        for direction, points in group_by_key(axiom_rows, "direction").items():
            coordinates = (plotting.get_values(points, key) for key in ("layer", "accuracy"))
            (handles[direction],) = axes.plot(*coordinates, **DIRECTION_STYLES[direction])
        axes.set(title=axiom, xlabel="Layer")
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    grid[0].set_ylabel("Balanced accuracy")
    plotting.set_tick_format(grid[0].yaxis)
    plotting.add_legend(canvas, handles)


def build_taxonomy_blocks(results: ModulationResults) -> Iterator[Block]:
    pair_rows, correlation_rows = results.similarities(), results.taxonomy()
    yield from collect_notices(correlation_rows)
    if any(row["spearman"] is not None for row in correlation_rows):
        yield Table(
            "taxonomy",
            "Agreement of the model’s taxonomy with the ontology’s",
            "Spearman’s ρ between the cosine similarity of two classes’ vectors and their distance in the hierarchy. "
            "Below 0, classes that are closer in the ontology are more similar in the model. p is from a Mantel "
            "test, which permutes the classes.",
            [AXIOM, *MODULATION_ANALYSES["taxonomy"].columns],
            correlation_rows,
        )
    for axiom, axiom_rows in group_by_key(pair_rows, "axiom").items():
        class_names = sorted({row[key] for row in axiom_rows for key in ("first", "second")})
        yield Figure(
            f"taxonomy-{axiom}",
            f"The similarity of the classes of {axiom} inside the model",
            f"The cosine similarity of each pair of concept vectors at layer {axiom_rows[0]['layer']}. Classes are "
            "ordered by average-linkage clustering, so similar classes form blocks.",
            min(6.8, 2.0 + 0.12 * len(class_names)),
            partial(_draw_similarity_matrix, class_names, axiom_rows),
        )
    if disagreement_rows := results.disagreements():
        yield Table(
            "disagreements",
            "The largest disagreements between model and ontology",
            "The class pairs whose rank by cosine similarity differs most from their rank by closeness in the "
            "hierarchy.",
            MODULATION_ANALYSES["disagreements"].columns,
            disagreement_rows,
            group_key="axiom",
        )
    if pair_rows:
        yield CsvFile("similarities", "Each class pair’s cosine similarity and distance", pair_rows)


def _draw_similarity_matrix(class_names: Sequence[str], pair_rows: Sequence[Row], canvas: Canvas) -> None:
    class_count = len(class_names)
    indices = {name: index for index, name in enumerate(class_names)}
    similarities = np.full((class_count, class_count), np.nan)
    for row in pair_rows:
        first, second = indices[row["first"]], indices[row["second"]]
        similarities[first, second] = similarities[second, first] = row["similarity"]
    distances = squareform(np.maximum(0, 1 - np.nan_to_num(similarities)), checks=False)
    order = leaves_list(linkage(distances, "average", optimal_ordering=True))
    color_limit = max(0.1, float(np.nanmax(np.abs(similarities))))
    axes = canvas.subplots()
    image = axes.imshow(
        similarities[np.ix_(order, order)],
        colormaps["RdBu_r"].with_extremes(bad="#bbbbbb"),
        vmin=-color_limit,
        vmax=color_limit,
        aspect="auto",
        interpolation="nearest",
    )
    has_labels = class_count <= _MAX_LABELED_CLASSES
    labels = [plotting.format_label(class_names[index], 28) for index in order] if has_labels else []
    font_size = min(7, 335 / class_count)
    axes.set_xticks(range(len(labels)), labels, rotation=90, fontsize=font_size)
    axes.set_yticks(range(len(labels)), labels, fontsize=font_size)
    axes.tick_params(length=0)
    axes.grid(visible=False)
    axes.spines[:].set_visible(False)
    colorbar = canvas.colorbar(image, shrink=0.6, pad=0.02, label="Cosine")
    colorbar.ax.spines[:].set_visible(False)
    plotting.set_tick_format(colorbar.ax.yaxis)
