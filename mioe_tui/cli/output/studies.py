"""Terminal output of a study: its header, scores, legend and examples."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import islice

from rich.text import Text

from mioe_engine.analysis.results import Results
from mioe_engine.core.iteration import group_by, group_by_keys
from mioe_engine.core.types import CONTROLS, ROLES, Row
from mioe_engine.presentation import study_columns
from mioe_engine.presentation.score_tables import ACCURACY_TABLE, CLASS_TABLE, SUMMARY_TABLE
from mioe_engine.presentation.table_spec import AXIOM, ColumnSpec
from mioe_engine.storage.study_store import StudyRecord
from mioe_tui.cli.output.console import print_json, print_line, print_table, stdout
from mioe_tui.cli.output.tables import (
    get_interval_legend,
    get_site_legend,
    print_column_legend,
    print_note,
    print_tables,
)
from mioe_tui.formatting import escape_text
from mioe_tui.operations.studies import DryRunSummary

_MAX_FAILURE_CAUSES = 8


def print_heading(results: Results) -> None:
    record, model = results.record, results.record.model
    seed, preset = record.settings["seed"], record.settings["preset"]
    print_line(f"Study {record.id}: {model.name} at {model.revision[:8]}", "bold")
    print_line(
        f"{model.dtype}, {record.engine} engine, dataset {record.dataset_hash[:8]}, {preset} preset, seed {seed}"
        + (", chat prompts" if record.settings.get("chat") else "")
    )
    if record.route:
        print_line(record.route, "dim")
    if target := record.settings.get("target"):
        stdout.print(escape_text(f"Target: {target}. Its values are used as the classes."))
    verified_count, fact_count = results.verified_fact_counts
    if fact_count:
        print_line(f"{verified_count:,} of the dataset's {fact_count:,} facts are verified.")
    print_warnings(record.notes)
    if len(results.trials) < results.expected_trial_count:
        print_line(f"Unfinished: {len(results.trials)} of {results.expected_trial_count} trials.", "yellow")
    if results.dropped:
        print_line(f"{results.drop_summary} `mioe analyse dropped` lists them.")
    _print_failures(results)
    stdout.print()


def print_warnings(notes: Sequence[str]) -> None:
    for note in notes:
        print_line(note, "yellow")


def build_run_fields(record: StudyRecord) -> Row:
    """Return the `--json` keys that a run shares with a dry run."""
    return {"model": record.model.name} | _build_shared_fields(record, record.notes)


def _build_shared_fields(run: StudyRecord | DryRunSummary, notes: list[str]) -> Row:
    fields = {"device": run.model.device, "engine": run.engine, "route": run.route, "notes": notes}
    checks = run.prompt_checks
    return fields | {
        "unanswerable_prompts": checks and checks.unanswerable_prompt_count,
        "unanswerable": checks and [fact.model_dump() for fact in checks.unanswerable],
        "chat_template_unused": checks and checks.is_chat_template_unused,
    }


def print_dry_run(summary: DryRunSummary, as_json: bool) -> None:
    row = {
        "id": summary.study_id,
        "model": summary.model.name,
        "dtype": summary.model.dtype,
        "prompts": summary.prompt_count,
    }
    cost = {
        "minutes": round(summary.estimated_seconds / 60, 1),
        "memory_gb": round(summary.estimated_memory_bytes / 1e9, 1),
    }
    if as_json:
        notes = list(filter(None, [summary.device_note, *summary.notes]))
        details = [
            {"name": trial.name} | asdict(trial) | {"variant": dict(trial.variant)}
            for trial in summary.trials
        ]
        trials = {"trials": [trial.name for trial in summary.trials], "trial_details": details}
        print_json(row | cost | trials | _build_shared_fields(summary, notes))
        return
    print_table([{"trial": trial.name} for trial in summary.trials], ["trial"])
    stdout.print()
    row |= {key: f"{value:,}" for key, value in cost.items()} | {"trials": len(summary.trials)}
    print_table([row], list(row))
    stdout.print("minutes and memory_gb are rough estimates.", style="dim")
    if summary.estimated_memory_bytes > summary.total_memory_bytes:
        print_line(
            f"The memory limit on {summary.model.device} is {summary.total_memory_bytes / 1e9:.1f} GB.", "red"
        )
    print_line(summary.route)
    print_warnings(summary.notes)


def _print_failures(results: Results) -> None:
    """Print one line for each cause, because one error may fail hundreds of trials."""
    trials_by_cause = group_by(results.failures, lambda trial: results.failures[trial].cause)
    for cause, (first_trial, *other_trials) in islice(trials_by_cause.items(), _MAX_FAILURE_CAUSES):
        suffix = f" and {len(other_trials)} more" if other_trials else ""
        print_line(f"Failed: {first_trial.name}{suffix}. {cause}", "red")
    if trials_by_cause:
        print_line(
            f"{results.path / 'failures'} has each traceback. Rerun `mioe run` to retry the failed trials."
        )


def print_legend(results: Results, rows: Sequence[Row]) -> None:
    definitions = study_columns.get_score_definitions(results.record.settings.get("target"))
    columns = [replace(column, help=definitions[column.key]) for column in study_columns.SCORE_COLUMNS]
    twin_columns = study_columns.TWIN_COLUMNS.values()
    columns += [column for column in twin_columns if any(row.get(column.key) is not None for row in rows)]
    seed_legend = "A score is the mean over seeds." if any(len(row["seeds"]) > 1 for row in rows) else ""
    has_graded_scores = any(row.get("lenient_cause") is not None for row in rows)
    graded_legend = study_columns.GRADED_LEGEND if has_graded_scores else ""
    legends = [study_columns.SETTING_LEGEND, get_site_legend(rows), get_interval_legend(rows), seed_legend]
    print_column_legend(columns, *legends, graded_legend)


def print_accuracy(results: Results, rows: Sequence[Row]) -> None:
    spec = replace(ACCURACY_TABLE, group_by=(AXIOM, _create_heading_column("clean-run accuracy")))
    if any("class" in row for row in rows):  # The macro average is over classes.
        spec = replace(spec, columns=tuple(column for column in spec.columns if column.key != "macro"))
    print_tables(spec, rows)
    if too_long_count := results.record.too_long:
        print_line(f"{too_long_count} more prompts were longer than max_prompt_tokens.")
        stdout.print()


def print_scores(rows: Sequence[Row], part_name: str) -> None:
    """Print each axiom's scores. `part_name` is "test" or "validation"."""
    for axiom_rows in group_by_keys(rows, "axiom").values():
        _print_configurations(axiom_rows, f"{part_name} data")


def _print_configurations(rows: Sequence[Row], heading: str) -> None:
    """Print a row for each configuration, named by only the hyperparameters that vary within its method."""
    has_selection = any(row.get("selected") is False and row["method"] not in CONTROLS for row in rows)
    varied_keys = {
        (method, key)
        for (method,), method_rows in group_by_keys(rows, "method").items()
        for key in {key for row in method_rows for key in row["variant"]}
        if len({row["variant"].get(key) for row in method_rows}) > 1
    }

    def format_name(row: Row) -> str:
        variant = {key: value for key, value in row["variant"].items() if (row["method"], key) in varied_keys}
        name = study_columns.format_method(row | {"variant": variant})
        is_marked = has_selection and row["selected"] and row["method"] not in CONTROLS
        return f"{name}\N{NO-BREAK SPACE}*" if is_marked else name

    method_column, *other_columns = SUMMARY_TABLE.columns
    columns = (replace(method_column, compute_value=format_name), *other_columns)
    print_tables(
        replace(SUMMARY_TABLE, columns=columns, group_by=(AXIOM, _create_heading_column(heading))), rows
    )
    if has_selection:
        print_note("* selected on validation data\n")


def _create_heading_column(text: str) -> ColumnSpec:
    return ColumnSpec("heading", "", compute_value=lambda _: text)


def print_classes(rows: Sequence[Row]) -> None:
    if rows:
        print_tables(CLASS_TABLE, rows)


def print_examples(rows: Sequence[Row]) -> None:
    for row in rows:
        outcome = Text("hit ", "green") if row["hit"] else Text("miss", "red")
        heading = (
            f" {row['kind']}, {row['setting']}, {row['axiom']}, {study_columns.format_configuration(row)}"
        )
        lines = [outcome + escape_text(heading, "bold")]
        for role in ROLES:
            prompt, (start, end) = row[f"{role}_prompt"], row[f"{role}_span"]
            subject = escape_text(prompt[start:end], "bold underline")
            lines.append(
                Text(f"  {role:8} ") + escape_text(prompt[:start]) + subject + escape_text(prompt[end:])
            )
        lines.append(escape_text(f"  output   {row['clean_output']!r} became {row['output']!r}"))
        lines.append(escape_text(f"  accepted {', '.join(row['accepted'])}"))
        if graded_scores := study_columns.format_graded_scores(row):
            lines.append(escape_text(f"  scores   {graded_scores}"))
        stdout.print(Text("\n").join(lines), soft_wrap=True)
