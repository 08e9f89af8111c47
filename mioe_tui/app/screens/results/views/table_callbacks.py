"""The drill-downs and extra rows that the app adds to registered analyses."""

from dataclasses import replace
from functools import partial

from mioe_engine.analysis.confusions import group_missed_prompts
from mioe_engine.core.types import DEFAULT_SITE, ROLES, SCORES, Control, Row
from mioe_engine.presentation import modulation_columns, study_columns
from mioe_engine.presentation.modulation_tables import MODULATION_ANALYSES
from mioe_engine.presentation.table_spec import AXIOM, AnalysisSpec, ColumnSpec, Priority
from mioe_ontologies.common.text import format_count
from mioe_tui.app.screens.results.examples import DialogFactory, PromptsDialog
from mioe_tui.app.screens.results.formatting import format_row_interval, render_class_name, render_difference
from mioe_tui.app.screens.results.result_sources import MODULATION_SOURCE, STUDY_SOURCE
from mioe_tui.app.screens.results.view_state import ModulationViewState, ScoreRef, StudyViewState
from mioe_tui.app.screens.results.views.base import load_steered_answers
from mioe_tui.app.screens.results.views.table_view import TableCallbacks, TableView

StudyTableView = TableView[StudyViewState]
ModulationTableView = TableView[ModulationViewState]


def create_best_view(spec: AnalysisSpec) -> StudyTableView:
    def load_rows(state: StudyViewState, spec: AnalysisSpec) -> list[Row]:
        rows = [row for row in state.get_rows(spec) if not row["is_control"]]
        return sorted(rows, key=lambda row: -(row["validation"] or 0))

    def get_score_ref(state: StudyViewState, row: Row, key: str) -> ScoreRef:
        metric = key if key in SCORES else state.metric
        return ScoreRef(state.find_configuration(row["trial"]), state.setting, metric)

    def format_note(row: Row) -> str:
        if row["candidates"] == 1:
            return "The only candidate of its method."
        interval = format_row_interval(row, study_columns.RESELECTED.key)
        note = f"Best of {row['candidates']} candidates in {row['chosen_share']:.0%} of resamples."
        return f"{note} {study_columns.RESELECTED.title}: {interval}." if interval else note

    # The line below the table has these values, so a narrow table can omit them.
    optional_keys = ("seeds", "candidates", "validation", "chosen_share", "reselected")
    columns = [
        replace(column, priority="low") if column.key in optional_keys else column for column in spec.columns
    ]
    callbacks = TableCallbacks(get_score_ref, load_rows=load_rows, format_note=format_note)
    return TableView(replace(spec, columns=tuple(columns)), STUDY_SOURCE, callbacks)


def create_graded_view(spec: AnalysisSpec) -> StudyTableView:
    def get_score_ref(state: StudyViewState, row: Row, key: str) -> ScoreRef:
        return ScoreRef(state.find_configuration(row["trial"]), state.setting, row["kind"])

    return TableView(spec, STUDY_SOURCE, TableCallbacks(get_score_ref))


def create_selectivity_view(spec: AnalysisSpec) -> StudyTableView:
    def get_score_ref(state: StudyViewState, row: Row, key: str) -> ScoreRef | None:
        if row[key] is None:
            return None
        method = state.find_configuration(row["trial"])
        control: Control = "held_out_classes" if key.startswith("held_out") else "permuted_labels"
        twin = state.find_configuration(replace(method.trial, control=control).name)
        first, other = (method, twin) if key in ("true_labels", "held_out_trained") else (twin, method)
        return ScoreRef(first, state.setting, "disentangle", paired_with=other)

    # The help of the held-out score has this constant, so a narrow table can use its width for the intervals.
    columns = [
        replace(column, priority="low") if column.key == "held_out_no_op" else column
        for column in spec.columns
    ]
    return TableView(replace(spec, columns=tuple(columns)), STUDY_SOURCE, TableCallbacks(get_score_ref))


def create_roles_view(spec: AnalysisSpec) -> StudyTableView:
    def get_score_ref(state: StudyViewState, row: Row, key: str) -> ScoreRef:
        role, _, suffix = key.partition("_")
        score = ScoreRef(
            state.current_configuration, state.setting, suffix if suffix in SCORES else "disentangle"
        )
        return score.restrict_to_classes(*(row["class"] if role in (name, "gap") else None for name in ROLES))

    columns = [
        replace(column, priority="medium") if column.priority == "low" else column for column in spec.columns
    ]
    callbacks = TableCallbacks(
        get_score_ref, cell_renderers={"gap": lambda row: render_difference(row["gap"])}
    )
    return TableView(replace(spec, columns=tuple(columns), sort_key=None), STUDY_SOURCE, callbacks)


def create_ranks_view(spec: AnalysisSpec) -> StudyTableView:
    def format_note(row: Row) -> str:
        if row["other_study"]:
            return f"Correlated with {row['other_trial']} in study {row['other_study']}."
        return study_columns.format_configuration(row)

    return TableView(spec, STUDY_SOURCE, TableCallbacks[StudyViewState](format_note=format_note))


def create_subgroup_view(spec: AnalysisSpec) -> StudyTableView:
    """Create the view of `names`, `values` or `attributes`, whose first column identifies the subgroup."""
    subgroup = spec.columns[0]

    def get_score_ref(state: StudyViewState, row: Row, key: str) -> ScoreRef:
        metric = key if key in SCORES else "disentangle" if "disentangle" in row else "iso"
        example_key = f"{row['role']}_reveals" if subgroup.key == "reveals" else subgroup.key
        label = subgroup.format_value(row)
        return ScoreRef(
            state.current_configuration,
            state.setting,
            metric,
            f"source {label}" if subgroup.key == "source_value" else label,
            lambda example: example[example_key] == row[subgroup.key],
        )

    return TableView(spec, STUDY_SOURCE, TableCallbacks(get_score_ref))


def create_confusions_view(spec: AnalysisSpec) -> StudyTableView:
    def load_examples(state: StudyViewState, row: Row, key: str) -> DialogFactory:
        prompts = group_missed_prompts(state.results)[row["axiom"], row["class"], row["answer"]]
        return partial(PromptsDialog, f"“{row['answer']}” for {row['class']}", prompts)

    priorities: dict[str, Priority] = {"prompts": "high", "subjects": "low"}
    columns = [
        replace(column, priority=priorities.get(column.key, column.priority)) for column in spec.columns
    ]
    return TableView(
        replace(spec, columns=tuple(columns)), STUDY_SOURCE, TableCallbacks(load_examples=load_examples)
    )


def create_published_view(spec: AnalysisSpec) -> StudyTableView:
    """Create a view of the paper's scores beside this study's selected configuration of the same method and width."""

    def load_rows(state: StudyViewState, spec: AnalysisSpec) -> list[Row]:
        study_fields = {
            (row.trial.method, len(row.trial.layers)): {
                "study_layers": row.layers,
                "study_disentangle": row.scores[state.setting]["disentangle"],
            }
            for row in reversed(state.configurations)
            if row.is_selected and not row.trial.control and row.trial.site == DEFAULT_SITE
        }
        return [row | study_fields.get((row["method"], row["window"]), {}) for row in state.get_rows(spec)]

    method, *paper_columns = spec.columns
    columns = (
        method,
        *(replace(column, group="The paper's dataset") for column in paper_columns),
        ColumnSpec("study_layers", study_columns.LAYERS.title, group="This study"),
        replace(study_columns.DISENTANGLE, key="study_disentangle", group="This study", interval_keys=()),
    )
    spec = replace(spec, columns=columns, group_by=(AXIOM,))
    return TableView(spec, STUDY_SOURCE, TableCallbacks(load_rows=load_rows))


def create_thresholds_view(spec: AnalysisSpec) -> ModulationTableView:
    columns = (
        *(modulation_columns.CONCEPT, modulation_columns.DIRECTION),
        *modulation_columns.THRESHOLD_COLUMNS,
        *modulation_columns.RANGE_COLUMNS,
        *modulation_columns.NULLING_COLUMNS,
        replace(modulation_columns.CORRECT_PROMPTS, priority="medium"),
    )
    legend = f"α: {modulation_columns.ALPHA.help} A dash: there is no such α in the tested range."
    callbacks = TableCallbacks(
        load_examples=load_steered_answers,
        load_rows=lambda state, _: state.get_threshold_rows(),
        cell_renderers={"concept": render_class_name},
    )
    return TableView(replace(spec, columns=columns, legend=legend), MODULATION_SOURCE, callbacks)


def create_taxonomy_view(spec: AnalysisSpec) -> ModulationTableView:
    """Create a view of all class pairs, with the largest disagreements first and the correlation below them."""

    def load_rows(state: ModulationViewState, spec: AnalysisSpec) -> list[Row]:
        similarities = sorted(
            state.get_rows(MODULATION_ANALYSES["similarities"]), key=lambda row: -row["similarity"]
        )
        rows: dict[tuple[str, str], Row] = {}
        for row in [*state.get_rows(MODULATION_ANALYSES["disagreements"]), *similarities]:
            rows.setdefault((row["first"], row["second"]), row)
        return [
            row | {"note": correlation["note"], "correlation": correlation}
            for correlation in state.get_rows(spec)
            for row in rows.values()
        ]

    def format_note(row: Row) -> str:
        correlation = row["correlation"]
        spearman, p_value = (
            column.format_value(correlation) for column in (study_columns.SPEARMAN, study_columns.P_VALUE)
        )
        pair_count = format_count(correlation["pairs"], "class pair")
        return f"Spearman's ρ = {spearman} (p-value {p_value}) over {pair_count}, at layer {correlation['layer']}."

    spec = replace(
        spec,
        columns=(*modulation_columns.SIMILARITY_COLUMNS, modulation_columns.CLOSER_IN),
        legend=f"{spec.legend} The pairs on which they disagree most are listed first.",
    )
    return TableView(spec, MODULATION_SOURCE, TableCallbacks(load_rows=load_rows, format_note=format_note))
