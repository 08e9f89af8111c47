"""The `modulate` and `modulations` commands."""

from collections.abc import Container
from pathlib import Path
from typing import Annotated

import typer

from mioe_curation.paths import WorkspacePaths
from mioe_engine.config.study import Study, load_study
from mioe_engine.modulation import Modulation, find_modulation, load_modulation, open_modulation
from mioe_engine.presentation.modulation_tables import MODULATION_ANALYSES
from mioe_engine.presentation.table_spec import get_analysis
from mioe_tui.cli.options import (
    AxiomListOption,
    ChatOption,
    JsonOption,
    ModelOption,
    WorkspaceOption,
    create_option,
    get_workspace_directory,
)
from mioe_tui.cli.output.listing import print_listing
from mioe_tui.cli.output.modulations import print_modulation
from mioe_tui.cli.progress import progress_bars, silence_transformers
from mioe_tui.operations.modulations import list_modulation_summaries, run_workspace_modulation

commands = typer.Typer()

_SHOW_HELP = (
    f"Show one table: {', '.join(MODULATION_ANALYSES)}. Default: an overview, or with --json the curves."
)
ShowOption = Annotated[str | None, create_option("NAME", _SHOW_HELP)]


@commands.command("modulate")
def run_modulation_command(
    context: typer.Context,
    concept: Annotated[str, create_option("LIST|all", "The classes whose vectors are added, one at a time.")],
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="STUDY.toml", help="A study file that sets the model, the data and its limits."
        ),
    ] = None,
    model: ModelOption = None,
    chat: ChatOption = None,
    axiom: AxiomListOption = None,
    classes: Annotated[
        str | None, create_option("LIST", "The other classes to sample. Default: all.")
    ] = None,
    target: Annotated[
        str | None, create_option("NAME", "An attribute whose values are the concepts.")
    ] = None,
    layers: Annotated[
        str | None, create_option("LIST", "Candidate layers, from 0. Validation selects one.")
    ] = None,
    component: Annotated[
        str | None, create_option("NAME", "residual, mlp or attention. Default: residual.")
    ] = None,
    position: Annotated[
        str | None, create_option("NAME", "subject_last, subject or last. Default: subject_last.")
    ] = None,
    direction: Annotated[
        str | None, create_option("LIST", "means, probe, random. The first selects the layer.")
    ] = None,
    alphas: Annotated[
        str | None, create_option("LIST", "The α values. Default: a range searched on validation data.")
    ] = None,
    together: Annotated[bool, typer.Option("--together", help="Add all concepts' vectors at once.")] = False,
    hold: Annotated[
        str | None, create_option("CLASS=α,...", "Other classes to add, each at a fixed α.")
    ] = None,
    min_iso: Annotated[
        float | None, create_option("SCORE", "The validation Iso at which facts count as kept. Default: 0.8.")
    ] = None,
    entailment: Annotated[
        bool | None,
        typer.Option("--entailment/--no-entailment", help="Score the entailment probes under steering."),
    ] = None,
    prompts: Annotated[int | None, create_option("N", "Test target prompts about other classes.")] = None,
    iso_prompts: Annotated[
        int | None, create_option("N", "Test attribute prompts about other classes.")
    ] = None,
    member_prompts: Annotated[
        int | None, create_option("N", "Test prompts of each kind about the class.")
    ] = None,
    validation_prompts: Annotated[
        int | None, create_option("N", "Prompts of each kind that select the layer and α.")
    ] = None,
    training_prompts: Annotated[
        int | None, create_option("N", "Prompts per class to fit vectors on.")
    ] = None,
    probe_layers: Annotated[
        str | None, create_option("LIST|all|spread", "Additional layers to fit probes at.")
    ] = None,
    dtype: Annotated[str | None, create_option("NAME", "auto, float32, bfloat16 or float16.")] = None,
    device: Annotated[str | None, create_option("NAME", "auto, cpu, cuda, cuda:N or mps.")] = None,
    seed: Annotated[int | None, create_option("N", "The seed for sampling and random directions.")] = None,
    engine: Annotated[str | None, create_option("NAME", "auto, replay, general or pyvene.")] = None,
    dataset: Annotated[
        Path | None, create_option("DIR", "An export to use instead of the workspace's data.")
    ] = None,
    max_subjects: Annotated[str | None, create_option("N|all", "Maximum subjects per class.")] = None,
    max_attributes: Annotated[str | None, create_option("N|all", "Maximum attributes per class.")] = None,
    max_templates: Annotated[str | None, create_option("N|all", "Maximum templates per relation.")] = None,
    memory_gb: Annotated[
        float | None, create_option("GB", "Device memory limit. Default: 3/4 of free memory.")
    ] = None,
    show: ShowOption = None,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
) -> None:
    """Steer a model with α times a class vector, for a range of α. The results test the modulation theorem."""

    def select_flags(keys: Container[str]) -> dict[str, object]:
        return {key: value for key, value in context.params.items() if key in keys}

    analysis = get_analysis(MODULATION_ANALYSES, show) if show else None
    modulation = load_modulation(**select_flags(Modulation.model_fields))
    study = load_study(file, **select_flags(Study.model_fields))
    silence_transformers()
    with progress_bars() as progress:
        results = run_workspace_modulation(
            get_workspace_directory(context, workspace), study, modulation, progress
        )
    print_modulation(results, analysis, None, json)


@commands.command("modulations")
def show_modulations(
    context: typer.Context,
    name: Annotated[
        str | None,
        typer.Argument(metavar="ID", help="A modulation's ID, ID prefix or directory, or `latest`."),
    ] = None,
    concept: Annotated[str | None, create_option("CLASS", "Show only this class.")] = None,
    show: ShowOption = None,
    workspace: WorkspaceOption = None,
    json: JsonOption = False,
) -> None:
    """List the stored modulations, or show one. Without ID, --show and --concept use the latest."""
    workspace = get_workspace_directory(context, workspace)
    if name or concept or show:
        analysis = get_analysis(MODULATION_ANALYSES, show) if show else None
        results = open_modulation(find_modulation(WorkspacePaths(workspace).modulations, name))
        print_modulation(results, analysis, concept, json)
    else:
        empty_message = "No modulation yet. Start one with `mioe modulate --concept CLASS`."
        print_listing(list_modulation_summaries(workspace), json, empty_message)
