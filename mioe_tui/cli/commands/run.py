"""The `demo`, `run` and `studies` commands.

Names that import torch are accessed through `mioe_engine`, so that `--help` and invalid input do not load it.
"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

import mioe_engine
from mioe_curation.paths import WorkspacePaths
from mioe_engine.analysis.results import Results
from mioe_engine.config.presets import PRESETS
from mioe_engine.config.study import Study, load_study
from mioe_engine.core.events import Event
from mioe_engine.core.types import CONTROL_NAMES, CONTROLS, METHOD_NAMES
from mioe_engine.presentation.entailment_tables import RATE_MATRIX
from mioe_tui.cli.options import (
    AxiomListOption,
    ChatOption,
    ClassListOption,
    JsonOption,
    LayerListOption,
    MethodListOption,
    ModelOption,
    WorkspaceOption,
    create_option,
    get_workspace_directory,
)
from mioe_tui.cli.output.console import print_json, print_line, stderr
from mioe_tui.cli.output.listing import print_listing
from mioe_tui.cli.output.studies import (
    build_run_fields,
    print_accuracy,
    print_classes,
    print_dry_run,
    print_heading,
    print_legend,
    print_scores,
)
from mioe_tui.cli.output.tables import print_analysis
from mioe_tui.cli.progress import progress_bars, silence_transformers
from mioe_tui.formatting import escape_text
from mioe_tui.operations.studies import (
    dry_run_study,
    list_study_summaries,
    prepare_demo,
    resolve_dataset,
)

commands = typer.Typer()

_EXIT_TRIALS_FAILED = 3
_EXIT_INTERRUPTED = 130

_RUN_EPILOG = (
    f"Methods: {', '.join(name for name in METHOD_NAMES if name not in CONTROLS)}.\n\n"
    f"Controls: {', '.join(CONTROL_NAMES)}.\n\n"
    f"Presets: {', '.join(PRESETS)}."
)


@commands.command("demo")
def run_demo(
    context: typer.Context,
    model: ModelOption = None,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
) -> None:
    """Run a small study from start to finish."""
    workspace = get_workspace_directory(context, workspace)
    study = prepare_demo(workspace, model=model)
    if model is None:
        stderr.print(
            "The demo uses SmolLM2-135M, so that it finishes on a laptop in a few minutes.\n"
            "Studies default to Qwen3; --model changes either.",
            highlight=False,
        )
    silence_transformers()
    _execute_study(workspace, study, json, per_class_method="mdas")


@commands.command("run", epilog=_RUN_EPILOG)
def run_study_command(
    context: typer.Context,
    file: Annotated[
        Path | None, typer.Argument(metavar="STUDY.toml", help="A study file. Flags override its keys.")
    ] = None,
    model: ModelOption = None,
    chat: ChatOption = None,
    axiom: AxiomListOption = None,
    classes: ClassListOption = None,
    target: Annotated[
        str | None, create_option("ATTRIBUTE", "Intervene on this attribute instead of the class.")
    ] = None,
    method: MethodListOption = None,
    methods_from: Annotated[
        Path | None, create_option("FILE.py", "Execute this file to register custom methods.")
    ] = None,
    sae: Annotated[
        str | None, create_option("PATH", "Published SAEs in SAELens's format, instead of trained ones.")
    ] = None,
    controls: Annotated[
        str | None,
        typer.Option(
            "--controls",
            "--control",
            metavar="LIST",
            help="Control names, all, or false. Default: none, full, random.",
        ),
    ] = None,
    entailment: Annotated[
        bool | None,
        typer.Option(
            "--entailment/--no-entailment",
            show_default=False,
            help="Also score untrained consequences of each patch, such as the superclass.",
        ),
    ] = None,
    entailment_pairs: Annotated[int | None, create_option("N", "Test pairs for --entailment.")] = None,
    layers: LayerListOption = None,
    window: Annotated[
        str | None, create_option("LIST", "The number of adjacent layers to patch together.")
    ] = None,
    component: Annotated[
        str | None, create_option("LIST", "residual, mlp or attention. Default: residual.")
    ] = None,
    position: Annotated[
        str | None, create_option("LIST", "subject_last, subject or last. Default: subject_last.")
    ] = None,
    rank: Annotated[str | None, create_option("LIST", "The dimension of the subspace at each layer.")] = None,
    search: Annotated[
        str | None,
        create_option("NAME", "grid, or halving to drop the worst layers and ranks early. Default: grid."),
    ] = None,
    steps: Annotated[int | None, create_option("N", "The exact number of training steps.")] = None,
    batch_size: Annotated[int | None, create_option("N", "Pairs per training step.")] = None,
    learning_rate: Annotated[
        float | None,
        create_option("X", "For das, mdas and mdas_means. Masks and oblique have separate keys."),
    ] = None,
    iso_weight: Annotated[
        float | None, create_option("X", "The loss weight of an Iso pair. A Cause pair has 1.")
    ] = None,
    dtype: Annotated[str | None, create_option("NAME", "auto, float32, bfloat16 or float16.")] = None,
    device: Annotated[str | None, create_option("NAME", "auto, cpu, cuda, cuda:N or mps.")] = None,
    seed: Annotated[int | None, create_option("N", "The seed for sampling, pairing and training.")] = None,
    seeds: Annotated[int | None, create_option("N", "Train each configuration with this many seeds.")] = None,
    engine: Annotated[str | None, create_option("NAME", "auto, replay, general or pyvene.")] = None,
    preset: Annotated[str | None, create_option("NAME", "A set of default settings. Default: quick.")] = None,
    dataset: Annotated[
        Path | None, create_option("DIR", "An export to use instead of the workspace's data.")
    ] = None,
    max_subjects: Annotated[str | None, create_option("N|all", "Maximum subjects per class.")] = None,
    max_attributes: Annotated[str | None, create_option("N|all", "Maximum attributes per class.")] = None,
    max_templates: Annotated[str | None, create_option("N|all", "Maximum templates per relation.")] = None,
    train_pairs: Annotated[int | None, create_option("N", "Training pairs of each kind.")] = None,
    validation_pairs: Annotated[
        int | None, create_option("N", "Validation pairs of each kind and setting.")
    ] = None,
    test_pairs: Annotated[int | None, create_option("N", "Test pairs of each kind and setting.")] = None,
    memory_gb: Annotated[
        float | None, create_option("GB", "Device memory limit. Default: 3/4 of free memory.")
    ] = None,
    trials_per_pass: Annotated[
        int | None, create_option("N", "Trials that share each pass through the model. Default: by memory.")
    ] = None,
    ray: Annotated[
        str | None, create_option("ADDRESS", "Run on an existing Ray cluster: HOST:PORT, or auto.")
    ] = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Validate the study, list its trials, and roughly estimate its cost."),
    ] = False,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
) -> None:
    """Run a study: filter, pair, fit and score. Rerun the command to resume from the last checkpoint."""
    workspace = get_workspace_directory(context, workspace)
    study = load_study(
        file, **{key: value for key, value in context.params.items() if key in Study.model_fields}
    )
    silence_transformers()
    if methods_from:
        mioe_engine.load_methods(methods_from)
    if not dry_run:
        _execute_study(workspace, study, json, ray=ray)
        return
    if ray:
        stderr.print("--dry-run estimates the cost on this machine, and ignores --ray.")
    print_dry_run(dry_run_study(workspace, study), json)


@commands.command("studies")
def show_studies(context: typer.Context, workspace: WorkspaceOption = None, json: JsonOption = False) -> None:
    """List the studies, the latest first."""
    listing = list_study_summaries(get_workspace_directory(context, workspace))
    print_listing(listing, json, "No study yet. Start one with `mioe run` or `mioe demo`.")


def _execute_study(
    workspace: Path, study: Study, json: bool, per_class_method: str | None = None, ray: str | None = None
) -> None:
    study, studies_directory = resolve_dataset(workspace, study), WorkspacePaths(workspace).studies
    try:
        # Ray and custom methods may print to stdout, which is reserved for the results.
        with redirect_stdout(sys.stderr), progress_bars() as progress:
            # Planned first, so that an invalid study fails before torch is imported.
            plan = study if ray else mioe_engine.plan_study(study, studies=studies_directory)
            progress(Event("import torch", 0, 1))
            results = mioe_engine.run_study(plan, studies_directory, progress, ray=ray, report_failures=False)
    except KeyboardInterrupt:
        stderr.print("Stopped. Rerun the same command to resume from the last checkpoint.")
        raise typer.Exit(_EXIT_INTERRUPTED) from None
    if json:
        failures = [
            {"trial": trial.name, "kind": failure.kind, "cause": failure.cause}
            for trial, failure in results.failures.items()
        ]
        print_json(
            {
                "id": results.id,
                "resumed_steps": results.resumed_steps,
                "folder": str(results.path),
                "failed": failures,
                "dropped": results.dropped_configurations(),
            }
            | build_run_fields(results.record)
        )
    else:
        _print_study(results, per_class_method)
    if results.failures:
        stderr.print(escape_text(results.failure_summary, "red"))
        raise typer.Exit(_EXIT_TRIALS_FAILED)


def _print_study(results: Results, per_class_method: str | None) -> None:
    """Print the scores of `results`, and per-class scores for selected single-layer trials of `per_class_method`."""
    print_heading(results)
    print_accuracy(results, results.accuracy())
    if not results.trials:
        return
    trials = [
        trial for trial in results.chosen() if trial.method == per_class_method and len(trial.layers) == 1
    ]
    print_classes(results.by_class(trials=trials, fold_seeds=True))
    print_scores(rows := results.summary(), "test")
    print_legend(results, rows)
    if entailment_rows := RATE_MATRIX.get_rows(results):
        print_line("")
        print_line("Entailment rates. `mioe analyse entailment` has intervals and details.", "bold")
        print_analysis(RATE_MATRIX, entailment_rows)
    stderr.print(
        "\nNext: `mioe results --examples`, `mioe analyse confusions`, `mioe analyse --help`, or `mioe` for the app.",
        highlight=False,
    )
