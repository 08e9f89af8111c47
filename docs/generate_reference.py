"""Write the command and Python references from the code: `python docs/generate_reference.py`."""

import inspect
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import typer
from pydantic import BaseModel

from mioe_tui.cli.main import app

REFERENCE_DIRECTORY = Path(__file__).with_name("reference")
GENERATED_MARKER = "<!-- docs/generate_reference.py writes everything below this line. -->"

PUBLIC_NAMES = {
    "mioe_engine": """Study load_study plan_study estimate run_study Event Site Trial find_study open_study Results
        rescore load_patches Method Subspace load_methods to_pyvene export_pyvene""",
    "mioe_engine.modulation": "Modulation run_modulation open_modulation ModulationResults ConceptVectors Lab",
    "mioe_engine.report": "write_report latex_table",
    "mioe_curation": "Workspace Filter Choice Release compute_agreement",
    "mioe_curation.importing": """import_paths TableOptions AmbiguousSourceError list_sources list_dropped
        prune_source remove_source""",
    "mioe_curation.ontologies": "Ontologies AdoptionPreview SamplePrompt AmbiguousClassError",
    "mioe_curation.sync": """sync Services SyncOptions reconcile ReconcileOptions ReconcileReport SubjectMatch
        AttributeMatch ItemCandidate PropertyCandidate list_subject_matches list_attribute_matches set_qid set_pid
        accept_best_candidates""",
    "mioe_curation.comparison": "compare",
    "mioe_curation.comparison_rules": "ComparisonRules",
    "mioe_curation.dates": "parse_date",
    "mioe_curation.quantities": "parse_quantity",
    "mioe_curation.hierarchy": "distances",
    "mioe_curation.sample": "import_sample",
    "mioe_ontologies.model": "Attribute Catalogue Subject Value StatementReference",
    "mioe_ontologies.catalogue": "load_catalogue",
    "mioe_ontologies.lint": "lint",
    "mioe_ontologies.errors": "InputError ConfigError NotFoundError FormatVersionError",
    "mioe_tui.cli.progress": "progress_bars",
}
PUBLIC_METHODS = {
    "Results": """summary scores by_class class_pairs examples accuracy best layer_profiles plane windows against_paper
        against_controls difference confusions role_gaps rank_correlations reciprocal_gaps reciprocal_pairs by_name
        by_shared_value by_attribute published graded site_map latents losses get_losses get_kind_losses
        selectivity distances iso_floor dropped_configurations entailment entailment_by_depth entailment_by_class
        entailment_by_distance entailment_examples chosen find_trials export_pairs""",
    "Method": "forward fit_vectors variants penalty after_step parameter_groups create_for_layer",
    "ModulationResults": """curves thresholds summary validation flips examples probes taxonomy similarities
        disagreements entailment questions vectors_path""",
    "ConceptVectors": "load step",
    "Lab": "modulate interchange",
    "Workspace": """facts add replace remove set_value set_subject_forms upgrade_templates resolve undo equate
        preview_equate list_equivalences remove_equivalence flag unflag export_decisions import_decisions store
        transaction export export_as freeze load_dataset upgrade_hierarchy""",
    "Choice": "keep exclude from_curator drop_aliases",
    "ComparisonRules": "from_attribute",
    "Ontologies": "preview adopt",
    "Services": "configured",
}
UNCONSTRUCTED_CLASSES = {"Results", "ModulationResults", "ConceptVectors", "Choice"}
"""Classes that users obtain from a function or a class method. Their constructors are not documented."""


def format_row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


def escape_markdown(text: str) -> str:
    """Escape the markup characters of `text` outside its code spans, and link the manual's pages."""
    text = re.sub(r"(`[^`]*`)|([*<\\])", lambda match: match[1] or f"\\{match[2]}", text)
    return re.sub(r"\bdocs/([\w/-]+\.md)", r"[\1](../\1)", text)


def render_command(command: Any, path: str) -> Iterator[str]:
    context = command.context_class(command, info_name=path)
    yield f"\n## `{path}`\n"
    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        # Click marks a preformatted paragraph with \b.
        yield (
            f"```text{paragraph[1:]}\n```\n"
            if paragraph.startswith("\b")
            else f"{escape_markdown(paragraph)}\n"
        )
    common_names = () if path == "mioe" else ("--workspace", "--help")
    records = [
        record
        for parameter in command.params
        if not set(parameter.opts) & set(common_names) and (record := parameter.get_help_record(context))
    ]
    if records:
        yield "| Argument or option | Meaning |\n| --- | --- |"
        yield from (
            format_row(f"`{re.sub(r' <[^|]*>$', '', usage)}`", escape_markdown(description))
            for usage, description in records
        )
    if hasattr(command, "list_commands"):
        for name in command.list_commands(context):
            yield from render_command(command.get_command(context, name), f"{path} {name}")


def format_signature(value: Any, *, is_method: bool) -> str:
    if value.__name__ in UNCONSTRUCTED_CLASSES:
        return ""
    if inspect.isclass(value) and issubclass(value, BaseModel | Exception):
        return "(**keys)" if issubclass(value, BaseModel) else ""
    signature = inspect.signature(value)
    parameters = [
        parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()
    ]
    if is_method:
        del parameters[0]
    text = str(signature.replace(parameters=parameters, return_annotation=signature.empty))
    # The repr of a default object is long, or depends on the process or the machine.
    return re.sub(r"<[^<>]*>|\w+\([^()]*\)", "...", text)


def format_api_row(name: str, value: Any, *, is_method: bool = False) -> str:
    summary = (value.__doc__ or "").strip().split("\n\n")[0]
    if not summary or summary.startswith(f"{value.__name__}("):
        raise SystemExit(f"{name} is public and has no docstring. Add one.")
    return format_row(f"`{name}{format_signature(value, is_method=is_method)}`", escape_markdown(summary))


def render_python_api() -> Iterator[str]:
    for package, modules in groupby(PUBLIC_NAMES, lambda module: module.partition(".")[0]):
        yield f"\n## `{package}`\n\n| Name | Purpose |\n| --- | --- |"
        for module in modules:
            for name in PUBLIC_NAMES[module].split():
                value = resolve_name(f"{module}:{name}")
                yield format_api_row(f"{module}.{name}".removeprefix(f"{package}."), value)
                for method in PUBLIC_METHODS.get(name, "").split():
                    is_method = inspect.isfunction(inspect.getattr_static(value, method))
                    yield format_api_row(f"{name}.{method}", getattr(value, method), is_method=is_method)


def render_pages() -> dict[Path, str]:
    """Return each page's text: its own introduction, up to `GENERATED_MARKER`, and then the generated part."""
    generated_lines = {
        REFERENCE_DIRECTORY / "cli.md": render_command(typer.main.get_command(app), "mioe"),
        REFERENCE_DIRECTORY / "python-api.md": render_python_api(),
    }
    return {
        path: path.read_text("utf-8").partition(GENERATED_MARKER)[0]
        + re.sub(r"\n{3,}", "\n\n", "\n".join([GENERATED_MARKER, *lines]).rstrip() + "\n")
        for path, lines in generated_lines.items()
    }


if __name__ == "__main__":
    for page_path, page_text in render_pages().items():
        page_path.write_text(page_text, "utf-8")
