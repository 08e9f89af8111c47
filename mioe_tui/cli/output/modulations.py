"""Terminal output of a modulation: its header and its tables."""

from mioe_engine.core.types import DEFAULT_SITE
from mioe_engine.modulation import ModulationResults
from mioe_engine.presentation.modulation_headline import list_headlines
from mioe_engine.presentation.modulation_tables import MODULATION_ANALYSES
from mioe_engine.presentation.table_spec import AnalysisSpec
from mioe_tui.cli.output.console import print_json, print_line, stdout
from mioe_tui.cli.output.studies import print_warnings
from mioe_tui.cli.output.tables import print_column_legend, print_tables
from mioe_tui.formatting import escape_text

_MAX_CONCEPTS_WITH_CURVES = 3
_MEMBER_LEGEND = "Members are the test subjects of the steered class."


def print_modulation(
    results: ModulationResults, spec: AnalysisSpec | None, concept: str | None, as_json: bool
) -> None:
    """Print the table `spec` for `concept`, or for all concepts. Without `spec`, print an overview."""
    if as_json:
        print_json((spec or MODULATION_ANALYSES["curves"]).get_rows(results, concept=concept))
        return
    has_curves = concept or len(results.record.concepts) <= _MAX_CONCEPTS_WITH_CURVES
    overview = [
        "probes",
        "taxonomy",
        "disagreements",
        *(["curves", "thresholds"] if has_curves else ["summary"]),
        "entailment",
    ]
    specs = [spec] if spec else [MODULATION_ANALYSES[name] for name in overview]
    # An unknown concept must raise before anything is printed.
    tables = [(table_spec, table_spec.get_rows(results, concept=concept)) for table_spec in specs]
    _print_header(results)
    columns = []
    for table_spec, rows in tables:
        if rows or spec:
            stdout.print(escape_text(table_spec.description, "bold underline"))
            columns += print_tables(table_spec, rows)
    member_legend = _MEMBER_LEGEND if any("member" in column.help for column in columns) else ""
    print_column_legend(columns, member_legend, *(table_spec.legend for table_spec in specs))
    for label, value, text in [] if spec or concept else list_headlines(results):
        stdout.print()
        print_line(f"{label}: {value or 'none'}", "bold")
        print_line(text)
    if not (has_curves or spec):
        stdout.print("`mioe modulations --show thresholds` lists each class, and --concept shows its curves.")


def _print_header(results: ModulationResults) -> None:
    record, model, settings = results.record, results.record.model, results.record.settings
    print_line(f"Modulation {record.id}: {model.name} at {model.revision[:8]}", "bold")
    print_line(
        f"{model.dtype}, {record.engine} engine, dataset {record.dataset_hash[:8]}, seed {settings['seed']}"
    )
    if record.site != DEFAULT_SITE:
        print_line(f"Site: {record.site.description}")
    if settings["together"]:
        print_line(f"Steered together: {', '.join(settings['concept'])}")
    for name, alpha in settings["hold"].items():
        print_line(f"Held at α = {alpha:g}: {name}")
    if never_output := [concept.concept for concept in record.concepts if not concept.known_prompts]:
        print_line(f"Never output by the clean run, even for their members: {', '.join(never_output)}")
    for skipped in record.skipped:
        print_line(f"Skipped: {skipped.concept} ({skipped.axiom}): {skipped.reason}")
    print_warnings(record.notes)
    stdout.print()
