"""The chapter that compares several studies."""

from collections.abc import Iterator, Sequence

from mioe_engine.core.types import ALL_SETTINGS
from mioe_engine.presentation.study_columns import CORRELATION_COLUMNS, DISENTANGLE, ROLE
from mioe_engine.presentation.table_spec import AXIOM, ColumnSpec
from mioe_engine.report.document import Block, Chapter, Notice, Section, Table, collect_notices
from mioe_engine.report.study.context import StudyContext
from mioe_engine.report.study.layout import (
    CONFIGURATION_COLUMNS,
    INTERVAL_CAPTION,
    add_display_fields,
    build_setting_columns,
    pivot_settings,
    repeat_for_settings,
)


def build_comparison_chapter(studies: Sequence[StudyContext]) -> Chapter:
    introduction: list[Block] = []
    if len({study.results.record.dataset_hash for study in studies}) > 1:
        introduction.append(Notice("These studies ran on different datasets."))
    sections = [
        Section("leaders", "Best configurations", [_build_best_table(studies)]),
        Section("rankings", "Class rankings", list(_build_ranking_blocks(studies))),
    ]
    return Chapter("across-", "Comparison", f"{len(studies)} studies", [], introduction, sections)


def _format_study_name(study: StudyContext) -> str:
    return f"{study.results.record.model.name} ({study.results.id[:6]})"


def _build_best_table(studies: Sequence[StudyContext]) -> Table:
    rows = [
        {
            **row,
            "study": _format_study_name(study),
            "task": row["axiom"] + (f", target {study.target}" if study.target else ""),
        }
        for study in studies
        for row in pivot_settings(filter(study.is_best, study.selected_rows))
    ]
    return Table(
        "leaders",
        "Each study’s best configuration",
        "Test Disentangle of the configuration in each study’s headline. Each model is scored only on the prompts "
        f"that it answers correctly, so the rows have different pairs. {INTERVAL_CAPTION}",
        [
            ColumnSpec("study", "Study"),
            *CONFIGURATION_COLUMNS,
            *build_setting_columns(DISENTANGLE, "Disentangle", ALL_SETTINGS),
        ],
        rows,
        group_key="task",
        extra_csv_keys=["trial"],
    )


def _build_ranking_blocks(studies: Sequence[StudyContext]) -> Iterator[Block]:
    rows = [
        {**row, "studies": f"{_format_study_name(study)} against {_format_study_name(other)}"}
        for index, study in enumerate(studies)
        for other in studies[index + 1 :]
        for row in study.sort_rows(add_display_fields(study.results.rank_correlations([other.results])))
        if row["across"] == "studies"
    ]
    if not rows:
        yield Notice(
            "No two of these studies selected the same method for the same axiom, so no rankings are compared."
        )
        return
    yield from collect_notices(rows)
    yield Table(
        "rankings",
        "Rank correlation of the classes across studies",
        "Spearman’s ρ between the classes’ test Disentangle in two studies, for the same method and role. Layers "
        "are the first study’s.",
        [AXIOM, *CONFIGURATION_COLUMNS[:2], ROLE, *repeat_for_settings(*CORRELATION_COLUMNS)],
        pivot_settings(rows, "studies", "other_trial", "role"),
        group_key="studies",
        extra_csv_keys=["trial", "other_study", "other_trial"],
    )
