"""`mioe templates`."""

from dataclasses import replace
from typing import Annotated, Any, cast

import typer

from mioe_curation.store.editing import apply_edit_provenance, compute_template_id
from mioe_curation.store.split_assignment import read_template_partitions
from mioe_curation.types import CURATOR_SOURCE, ClassSummary
from mioe_ontologies.dataset import CONTEXT
from mioe_ontologies.errors import InputError, NotFoundError
from mioe_ontologies.grammar.markers import NounForm, fill_template
from mioe_ontologies.model import Subject, Template
from mioe_ontologies.template_families import compute_family
from mioe_tui.cli.class_lookup import find_class
from mioe_tui.cli.options import AxiomOption, JsonOption, WorkspaceOption, open_workspace
from mioe_tui.cli.output.console import print_json, print_line, print_table

commands = typer.Typer(name="templates", help="List and edit prompt templates.", no_args_is_help=True)

ClassArgument = Annotated[str, typer.Argument(metavar="CLASS")]
TextArgument = Annotated[
    str,
    typer.Argument(
        metavar="TEXT",
        help=r"Must contain {subject} once. After {a} or {the}, it gets its article, and {is|are} agrees with it. "
        r"\n is a line break.",
    ),
]


@commands.command("list")
def list_templates(
    context: typer.Context,
    class_name: ClassArgument,
    relation: Annotated[
        str | None, typer.Option(help="Filter by relation: the axiom, an attribute, or context.")
    ] = None,
    axiom: AxiomOption = None,
    as_json: JsonOption = False,
    workspace_option: WorkspaceOption = None,
) -> None:
    """List the templates that apply to a class."""
    workspace = open_workspace(context, workspace_option)
    summary = find_class(workspace, axiom, class_name)
    _check_relation(summary, relation)
    with workspace.connect() as connection:
        partitions = read_template_partitions(connection)
    rows = [
        {
            "id": compute_template_id(template),
            "relation": template.relation,
            "text": template.text,
            "source": template.source,
            "shared": not template.class_name,
            "part": partitions[template.axiom, template.text],
            "family": compute_family(template.relation, template.text),
        }
        for template in workspace.list_templates(summary.axiom, summary.name)
        if relation in (None, template.relation)
    ]
    if as_json:
        print_json(rows)
    else:
        table_rows = [row | {"shared": "yes" if row["shared"] else ""} for row in rows]
        print_table(table_rows, ("id", "relation", "shared", "part", "text"))


@commands.command("add")
def add_template(
    context: typer.Context,
    class_name: ClassArgument,
    text: TextArgument,
    relation: Annotated[
        str | None, typer.Option(help="An attribute, or context. Default: the axiom.")
    ] = None,
    axiom: AxiomOption = None,
    workspace_option: WorkspaceOption = None,
) -> None:
    """Add a template to a class."""
    workspace = open_workspace(context, workspace_option)
    summary = find_class(workspace, axiom, class_name)
    _check_relation(summary, relation)
    template = Template(
        summary.axiom, relation or summary.axiom, _parse_text(text), summary.name, source=CURATOR_SOURCE
    )
    workspace.add(template)
    _print_template("Added", template)


@commands.command("edit")
def edit_template(
    context: typer.Context,
    template_id: Annotated[str, typer.Argument(metavar="ID", help="An ID from `mioe templates list`.")],
    text: TextArgument,
    workspace_option: WorkspaceOption = None,
) -> None:
    """Change a template's text. It keeps its split, unless the new text joins a family in another."""
    workspace = open_workspace(context, workspace_option)
    [original] = workspace.find_templates([template_id])
    edited = apply_edit_provenance(original, replace(original, text=_parse_text(text)))
    workspace.replace(original, edited)
    _print_template("Saved", edited)


@commands.command("remove")
def remove_templates(
    context: typer.Context,
    template_ids: Annotated[list[str], typer.Argument(metavar="ID...")],
    workspace_option: WorkspaceOption = None,
) -> None:
    """Remove templates. A shared template is removed from every class."""
    workspace = open_workspace(context, workspace_option)
    templates = workspace.find_templates(template_ids)
    with workspace.transaction():
        for template in templates:
            workspace.remove(template)
    for template in templates:
        _print_template("Removed", template)


@commands.command("forms")
def list_forms(
    context: typer.Context,
    class_name: ClassArgument,
    axiom: AxiomOption = None,
    as_json: JsonOption = False,
    workspace_option: WorkspaceOption = None,
) -> None:
    """List the article and number that each subject of a class has in prompts."""
    workspace = open_workspace(context, workspace_option)
    summary = find_class(workspace, axiom, class_name)
    subjects = workspace.list_subjects(summary.axiom, summary.name)
    _print_forms([subject.to_record() for subject in subjects], as_json)


@commands.command("set-form")
def set_form(
    context: typer.Context,
    class_name: ClassArgument,
    form: Annotated[
        str, typer.Argument(metavar="FORM", help='bare, a, an, the, plural, "the plural", or inferred.')
    ],
    names: Annotated[list[str] | None, typer.Argument(metavar="[SUBJECT]...")] = None,
    all_subjects: Annotated[bool, typer.Option("--all", help="Change every subject of the class.")] = False,
    axiom: AxiomOption = None,
    as_json: JsonOption = False,
    workspace_option: WorkspaceOption = None,
) -> None:
    """Correct the article and number of subjects."""
    if bool(names) == all_subjects:
        raise InputError("Pass either the names of subjects or --all.")
    workspace = open_workspace(context, workspace_option)
    summary = find_class(workspace, axiom, class_name)
    new_form = None if form == "inferred" else cast(NounForm, form)
    _print_forms(workspace.set_subject_forms(summary.axiom, summary.name, names or None, new_form), as_json)


@commands.command("upgrade")
def upgrade_templates(
    context: typer.Context,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count the changes, and make none.")] = False,
    resplit: Annotated[
        bool,
        typer.Option(
            "--resplit", help="Also split all templates anew, by family. Subjects keep their splits."
        ),
    ] = False,
    as_json: JsonOption = False,
    workspace_option: WorkspaceOption = None,
) -> None:
    """Replace outdated bundled and generated templates. Each keeps its split, and your own are not changed."""
    upgrade = open_workspace(context, workspace_option).upgrade_templates(dry_run=dry_run, resplit=resplit)
    if not as_json:
        print_line(upgrade.format_summary(dry_run))
        return
    replacements = [
        {"id": compute_template_id(old), "old": old.text, "new": successors[0].text if successors else None}
        for old, successors in upgrade.replacements.items()
    ]
    print_json({"replaced": replacements, "added": len(upgrade.additions), "forms": len(upgrade.subjects)})


def _print_forms(subjects: list[Subject], as_json: bool) -> None:
    rows: list[dict[str, Any]] = [
        {
            "subject": subject.name,
            "form": subject.get_form(),
            "inferred": subject.form is None,
            "example": fill_template("What {is|are} {a} {subject}?", subject.name, subject.get_form())[0],
        }
        for subject in subjects
    ]
    if as_json:
        print_json(rows)
    else:
        table_rows = [row | {"inferred": "yes" if row["inferred"] else ""} for row in rows]
        print_table(table_rows, ("subject", "form", "inferred", "example"))


def _check_relation(summary: ClassSummary, relation: str | None) -> None:
    relations = (summary.axiom, *summary.attributes, CONTEXT)
    if relation and relation not in relations:
        raise NotFoundError(
            f"Class {summary.name} has no relation {relation!r}. Choose from: {', '.join(relations)}."
        )


def _parse_text(raw_text: str) -> str:
    """Expand line breaks in `raw_text`, and strip trailing spaces, which belong to the answer's first token."""
    return raw_text.replace("\\n", "\n").rstrip(" ")


def _print_template(verb: str, template: Template) -> None:
    print_line(f"{verb} {compute_template_id(template)}: {template.text}")
