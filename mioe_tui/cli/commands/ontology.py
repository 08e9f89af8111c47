"""`mioe ontology` and `mioe adopt`."""

import sys
from dataclasses import asdict
from typing import Annotated, Literal

import typer
from rich.prompt import Prompt

from mioe_curation.hierarchy import resolve_taxonomies
from mioe_curation.ontologies import AmbiguousClassError, Ontologies
from mioe_ontologies.errors import InputError
from mioe_tui.cli.class_lookup import find_class
from mioe_tui.cli.options import AxiomOption, JsonOption, WorkspaceOption, open_workspace, parse_list_option
from mioe_tui.cli.output.adoption import (
    build_document,
    print_messages,
    print_preview,
    print_results,
    print_taxonomy,
)
from mioe_tui.cli.output.console import print_json, print_line, print_table, stderr, stdout
from mioe_tui.formatting import escape_text

commands = typer.Typer()
subcommands = typer.Typer(help="Browse the imported ontologies, and what they entail.", no_args_is_help=True)
commands.add_typer(subcommands, name="ontology")

FileFilterOption = Annotated[
    list[str] | None, typer.Option("--from", metavar="FILE", help="Use only this imported file. Repeatable.")
]
SubjectAxiomOption = Annotated[
    Literal["instance_of", "subclass_of"] | None,
    typer.Option(
        help="Use individuals or subclasses as subjects. Default: individuals, if there are enough."
    ),
]


@subcommands.command("list")
def list_files(
    context: typer.Context, as_json: JsonOption = False, workspace_option: WorkspaceOption = None
) -> None:
    """List the imported files."""
    files = Ontologies(open_workspace(context, workspace_option)).files
    rows = [{"name": file["name"], "origin": file["origin"], **file["counts"]} for file in files]
    if as_json:
        print_json(rows)
    elif rows:
        print_table(rows, ("name", "classes", "concepts", "individuals", "triples"))
    else:
        stderr.print("No ontology has been imported. Run `mioe import FILE` or `mioe schema-org`.")


@subcommands.command("classes")
def search_classes(
    context: typer.Context,
    text: Annotated[str, typer.Argument(help="A substring of a name, a synonym or an IRI.")] = "",
    parent: Annotated[
        str | None, typer.Option("--under", metavar="CLASS", help="List only the direct subclasses of CLASS.")
    ] = None,
    file_names: FileFilterOption = None,
    limit: Annotated[int, typer.Option(min=1, help="The maximum number of rows.")] = 50,
    as_json: JsonOption = False,
    workspace_option: WorkspaceOption = None,
) -> None:
    """Search the imported classes, largest first."""
    matches = Ontologies(open_workspace(context, workspace_option), file_names).search_classes(
        text, parent, limit
    )
    rows = [asdict(imported_class) for imported_class in matches]
    if as_json:
        print_json(rows)
    elif rows:
        print_table(rows, ("name", "individuals", "subclasses", "parents", "ontology"))
        if len(rows) == limit:
            stderr.print(f"Showing the first {limit:,}. Search for a word, or increase --limit.")
    else:
        stderr.print("No imported class matches.")


@subcommands.command("show")
def show_proposal(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="CLASS", help="A class name or an IRI.")],
    axiom: SubjectAxiomOption = None,
    file_names: FileFilterOption = None,
    as_json: JsonOption = False,
    workspace_option: WorkspaceOption = None,
) -> None:
    """Show the subjects and attributes that adopting a class would add."""
    proposal = Ontologies(open_workspace(context, workspace_option), file_names).propose_class(name, axiom)
    subjects = [subject.name for subject in proposal.subjects]
    rows: list[dict[str, object]] = [
        {
            "attribute": candidate.name,
            "type": candidate.type,
            "coverage": candidate.coverage if as_json else f"{candidate.coverage:.0%}",
            "distinct": candidate.distinct_count,
            "suggested": candidate.suggested if as_json else "yes" if candidate.suggested else "",
            "example": next(f"{subject}: {values[0].text}" for subject, values in candidate.values.items()),
        }
        for candidate in proposal.attributes
    ]
    entry = proposal.benchmark_class
    if as_json:
        print_json(
            {
                **{key: value for key, value in asdict(entry).items() if key != "taxonomy"},
                "available": proposal.available_subject_count,
                "subjects": subjects,
                "attributes": rows,
                "skipped": proposal.skipped,
                "notes": list(proposal.notes),
            }
        )
        return
    examples = ", ".join(subjects[:10]) + (", ..." if len(subjects) > 10 else "")
    subject_count = proposal.available_subject_count
    heading = f"{entry.name} ({entry.iri})\n{subject_count:,} subjects under {entry.axiom}: {examples}"
    stdout.print(escape_text(heading, keep_lines=True))
    if rows:
        print_table(rows, list(rows[0]))
    print_messages(entry.name, proposal.skipped, proposal.notes)


@subcommands.command("remove")
def remove_file(
    context: typer.Context,
    file_name: Annotated[str, typer.Argument(metavar="FILE", help="A name from `mioe ontology list`.")],
    workspace_option: WorkspaceOption = None,
) -> None:
    """Remove an imported file. Classes adopted from it stay in the benchmark."""
    ontologies = Ontologies(open_workspace(context, workspace_option), [file_name])
    ontologies.remove_files()
    print_line(f"Removed {', '.join(file['origin'] for file in ontologies.files)}.")


@subcommands.command("taxonomy")
def show_taxonomy(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="CLASS", help="A name from `mioe classes`.")],
    axiom: AxiomOption = None,
    as_json: JsonOption = False,
    workspace_option: WorkspaceOption = None,
) -> None:
    """Show the ancestors, disjoint classes and properties of a benchmark class."""
    workspace = open_workspace(context, workspace_option)
    summary, catalogue = find_class(workspace, axiom, name), workspace.load_catalogue()
    taxonomy = resolve_taxonomies(
        [record for record in catalogue.classes if record.axiom == summary.axiom],
        [record for record in catalogue.attributes if record.axiom == summary.axiom],
    )[summary.name]
    if as_json:
        print_json(asdict(taxonomy))
    else:
        print_line(f"{summary.name} ({summary.axiom})", "bold")
        print_taxonomy(taxonomy)


@subcommands.command("probes")
def list_probes(
    context: typer.Context,
    base_name: Annotated[str, typer.Argument(metavar="BASE", help="The class of the patched subject.")],
    source_name: Annotated[
        str, typer.Argument(metavar="SOURCE", help="The class that it is patched towards.")
    ],
    axiom: AxiomOption = None,
    as_json: JsonOption = False,
    workspace_option: WorkspaceOption = None,
) -> None:
    """List the entailment probes of two benchmark classes."""
    from mioe_tui.operations.probes import preview_probes  # No other command here needs the engine.

    workspace = open_workspace(context, workspace_option)
    base = find_class(workspace, axiom, base_name)
    source = find_class(workspace, base.axiom, source_name)
    probes, notes = preview_probes(workspace, base, source)
    columns = ("depth", "suffix", "base_answer", "source_answer")
    rows = [{"probe": probe.kind} | {name: getattr(probe, name) for name in columns} for probe in probes]
    if as_json:
        print_json(rows)
    elif rows:
        print_table(rows, ("probe", *columns))
    for note in notes:
        stderr.print(escape_text(note))


@subcommands.command("upgrade")
def upgrade_hierarchy(
    context: typer.Context,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count the changes, and make none.")] = False,
    as_json: JsonOption = False,
    workspace_option: WorkspaceOption = None,
) -> None:
    """Give the bundled classes of an older workspace their superclasses, disjointness and properties."""
    upgrade = open_workspace(context, workspace_option).upgrade_hierarchy(dry_run=dry_run)
    if as_json:
        print_json({"upgraded": len(upgrade.classes), "own_parents": upgrade.reparented_names})
    else:
        print_line(upgrade.format_summary(dry_run))


@commands.command("adopt")
def adopt_classes(
    context: typer.Context,
    names: Annotated[
        list[str],
        typer.Argument(metavar="CLASS...", help="Class names, IRIs, or WordNet synsets such as river.n.01."),
    ],
    axiom: SubjectAxiomOption = None,
    attributes: Annotated[
        str | None, typer.Option(help="Comma-separated attributes to use instead of the suggested ones.")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(
            min=1, help="The maximum number of subjects per class. Default: 1,000; 50 from WordNet."
        ),
    ] = None,
    new_name: Annotated[
        str | None, typer.Option("--as", metavar="NAME", help="Rename a single class.")
    ] = None,
    strip_suffix: Annotated[
        bool | None,
        typer.Option(
            "--strip-suffix/--keep-suffix",
            help="Remove or keep a last word that most subjects share. Default: remove it if it names their type.",
        ),
    ] = None,
    file_names: FileFilterOption = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Show the subjects, sample prompts and warnings, and add nothing."),
    ] = False,
    as_json: JsonOption = False,
    workspace_option: WorkspaceOption = None,
) -> None:
    """Add classes of an imported ontology to the benchmark. Each gets subjects, attributes and templates."""
    ontologies = Ontologies(open_workspace(context, workspace_option), file_names)
    if sys.stdin.isatty() and not as_json:
        names = [_prompt_if_ambiguous(ontologies, name) for name in names]
    previews = (ontologies.preview if dry_run else ontologies.adopt)(
        names,
        axiom,
        attributes=parse_list_option(attributes),
        limit=limit,
        called=new_name,
        strip_suffix=strip_suffix,
    )
    if as_json:
        print_json([build_document(preview) for preview in previews])
    elif dry_run:
        for preview in previews:
            print_preview(preview)
        stderr.print("Nothing was added. To adopt, run the command without --dry-run.")
    else:
        print_results(previews)


def _prompt_if_ambiguous(ontologies: Ontologies, name: str) -> str:
    """Return `name`, or the IRI that the user selects if several classes have that name."""
    try:
        ontologies.resolve_iri(name)
    except AmbiguousClassError as error:
        stderr.print(escape_text(f"{name!r} matches several classes:"))
        iris = {str(number): choice.iri for number, choice in enumerate(error.choices, 1)}
        for number, choice in zip(iris, error.choices, strict=True):
            stderr.print(escape_text(f"  {number}. {choice.iri}  ({choice.format_details()})"))
        try:
            return iris[Prompt.ask("Which is meant?", console=stderr, choices=list(iris))]
        except EOFError:
            raise error from None
    except InputError:
        pass  # `name` may be a WordNet synset. Otherwise adoption raises this error again.
    return name
