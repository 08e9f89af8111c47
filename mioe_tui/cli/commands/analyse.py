"""The `analyse` command, which runs one entry of `STUDY_ANALYSES`."""

from collections.abc import Collection, Mapping
from typing import Annotated

import typer

from mioe_engine.analysis.results import Results
from mioe_engine.core.types import Trial
from mioe_engine.presentation.entailment_tables import ENTAILMENT_BREAKDOWNS
from mioe_engine.presentation.study_tables import STUDY_ANALYSES
from mioe_engine.presentation.table_spec import AnalysisSpec, get_analysis
from mioe_ontologies.common.text import resolve_name, split_list
from mioe_ontologies.errors import InputError
from mioe_tui.cli.options import (
    AxiomListOption,
    ComponentListOption,
    JsonOption,
    LayerListOption,
    MethodListOption,
    PositionListOption,
    SettingOption,
    StudyIdArgument,
    ValidationOption,
    WorkspaceOption,
    create_option,
    get_workspace_directory,
    open_workspace_study,
)
from mioe_tui.cli.output.console import print_json, stderr
from mioe_tui.cli.output.studies import print_heading
from mioe_tui.cli.output.tables import print_analysis
from mioe_tui.formatting import escape_text

commands = typer.Typer()


_OPTIONS_BY_FLAG = {
    "--by": "by",
    "--between": "between",
    "--with": "others",
    "--minimum": "minimum",
    "--validation": "part",
    "--method": "trials",
    "--layers": "trials",
    "--component": "trials",
    "--position": "trials",
}

_HELP = "Analyse a study's stored outcomes.\n\n\b\nNAME is one of:\n" + "\n".join(
    f"  {name:11} {spec.description}" for name, spec in STUDY_ANALYSES.items()
)
_SELECTION_METRICS = ("disentangle", "cause")


@commands.command("analyse", help=_HELP, no_args_is_help=True)
def run_analysis(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The analysis.")],
    study: StudyIdArgument = None,
    by: Annotated[
        str | None,
        create_option(
            "KEY",
            f"For best: the selection metric ({', '.join(_SELECTION_METRICS)}). "
            f"For entailment: the breakdown ({', '.join(ENTAILMENT_BREAKDOWNS)}).",
        ),
    ] = None,
    between: Annotated[
        str | None, create_option("A,B", "For difference: two trial names or prefixes, as in mdas,das.L12.")
    ] = None,
    other_studies: Annotated[
        str | None,
        typer.Option("--with", metavar="LIST", help="For ranks: other studies, such as another model's."),
    ] = None,
    minimum: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="For reciprocal and pairs: examples per kind and direction. Default: 5."
        ),
    ] = None,
    validation: ValidationOption = False,
    axiom: AxiomListOption = None,
    method: MethodListOption = None,
    layers: LayerListOption = None,
    component: ComponentListOption = None,
    position: PositionListOption = None,
    setting: SettingOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    spec = get_analysis(STUDY_ANALYSES, name)
    if by and spec.name == "entailment":
        spec, by = ENTAILMENT_BREAKDOWNS[_resolve_by(by, ENTAILMENT_BREAKDOWNS)], None
    _validate_flags(
        spec,
        {"--by": by, "--between": between, "--with": other_studies, "--minimum": minimum}
        | {"--validation": validation, "--method": method, "--layers": layers, "--setting": setting}
        | {"--component": component, "--position": position},
    )
    workspace_directory = get_workspace_directory(context, workspace)
    results = open_workspace_study(workspace_directory, study)
    trials = results.find_trials(
        axiom=axiom, method=method, layers=layers, component=component, position=position
    )
    axioms = {trial.axiom for trial in trials or results.record.trials}
    if spec.selected_only and not layers:
        trials = _filter_selected(results, trials, controls=spec.include_controls or bool(method))
    rows = spec.get_rows(
        results,
        trials=trials,
        part="val" if validation else None,
        by=_resolve_by(by, _SELECTION_METRICS) if by else None,
        between=_parse_between(between) if "between" in spec.options else None,
        others=[
            open_workspace_study(workspace_directory, study_id) for study_id in split_list(other_studies)
        ],
        minimum=minimum,
        measures=None if as_json else (),
    )
    rows = [row for row in rows if row["axiom"] in axioms]
    if setting and rows and not (rows := [row for row in rows if row["setting"] == setting]):
        raise InputError(f"`{spec.name}` has no rows for --setting {setting}. Use entity or context.")
    if as_json:
        if not rows:
            stderr.print(escape_text(spec.empty_message))
        print_json(rows)
        return
    print_heading(results)
    print_analysis(spec, rows)


def _validate_flags(spec: AnalysisSpec, values_by_flag: Mapping[str, object]) -> None:
    """Raise `InputError` for a flag that is set and that `spec` does not accept."""
    accepted_flags = [flag_name for flag_name, option in _OPTIONS_BY_FLAG.items() if option in spec.options]
    accepted_flags += ["--axiom", "--setting"] if spec.has_settings else ["--axiom"]
    for flag_name, value in values_by_flag.items():
        if value and flag_name not in accepted_flags:
            raise InputError(
                f"`{spec.name}` does not take {flag_name}. It takes {', '.join(accepted_flags)}."
            )


def _resolve_by(value: str, choices: Collection[str]) -> str:
    return resolve_name(value, choices, "--by value", remedy=f"Use one of {', '.join(choices)}.")


def _parse_between(between: str | None) -> list[str]:
    if len(names := split_list(between)) != 2:
        raise InputError(
            f"--between needs 2 configurations, but got {len(names)}: {between or ''!r}. "
            "For example, use --between mdas,das."
        )
    return names


def _filter_selected(results: Results, trials: list[Trial], *, controls: bool) -> list[Trial]:
    """Return the `trials` whose configuration was selected on validation data."""
    selected = results.chosen(controls=controls)
    return [trial for trial in trials if trial.configuration in selected]
