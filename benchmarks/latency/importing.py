"""Latency of infobox parsing, imports and class adoption."""

import random
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Annotated

import typer

from mioe_curation import Workspace
from mioe_curation.importing import import_paths
from mioe_curation.ontologies import Ontologies
from mioe_curation.sources.wikipedia import Page, extract_page_facts, read_infoboxes, read_pages
from mioe_ontologies.catalogue import load_catalogue
from mioe_ontologies.model import Catalogue, Subject

from .timing import print_durations, time_call


def benchmark_infoboxes(directory: Path) -> None:
    """Time the parsing of each .wikitext page in DIRECTORY."""
    pages = [page for path in sorted(directory.glob("*.wikitext")) for page in read_pages(path)]
    attributes = [attribute for attribute in load_catalogue().attributes if attribute.class_name == "country"]
    infoboxes = [infobox for page in pages for infobox in read_infoboxes(page.wikitext)]
    fields = [field for infobox in infoboxes for field in infobox.fields.values()]
    content_count = sum(field.has_content for field in fields)
    print(
        f"{content_count:,} fields have content, and {sum(field.unparsed for field in fields)} are unparsed.\n"
    )

    def time_extraction(page: Page) -> float:
        return time_call(extract_page_facts, page, Subject("instance_of", "country", page.title), attributes)

    for page in pages[:10]:  # The warm-up loads NLTK.
        time_extraction(page)
    durations = {"Parse infoboxes": [time_call(read_infoboxes, page.wikitext) for page in pages]}
    print_durations(durations | {"Extract claims and sentences": list(map(time_extraction, pages))})


def _write_ontology(path: Path, individual_count: int) -> Path:
    """Write a tree of 1,000 classes, and five triples per individual."""
    randrange = random.Random(0).randrange
    lines = ["@prefix : <http://example.org/> . @prefix r: <http://www.w3.org/2000/01/rdf-schema#> ."]
    lines += [
        f':C{index} r:subClassOf :C{randrange(index)} ; r:label "kind {index}" .' for index in range(1, 1000)
    ]
    lines += [
        f':i{index} a :C{randrange(1000)} ; r:label "thing {index}" ; :mass {randrange(999)} ; '
        f':near :i{randrange(individual_count)} ; :colour "shade {randrange(50)}" .'
        for index in range(individual_count)
    ]
    path.write_text("\n".join(lines))
    return path


def _write_csv(path: Path, row_count: int) -> Path:
    """Write five facts per row."""
    randrange = random.Random(0).randrange
    rows = [
        f"thing {index},kind {index % 20},land {randrange(200)},{randrange(99999) / 10},"
        f"{1800 + randrange(200)}-03-{10 + randrange(19)},shade {randrange(50)},maker {randrange(row_count)}"
        for index in range(row_count)
    ]
    path.write_text("\n".join(["subject,class,country,mass,opened,colour,maker", *rows]))
    return path


def benchmark_importing(
    files: Annotated[list[Path] | None, typer.Argument()] = None,
    triples: int = 1_000_000,
    facts: int = 200_000,
) -> None:
    """Time imports of FILES, and of generated Turtle and CSV at a tenth of their size and at full size."""
    durations = {}
    with TemporaryDirectory() as directory:

        def create_workspace() -> Workspace:
            return Workspace.create_from_catalogue(Path(mkdtemp(dir=directory)), Catalogue())

        for path in files or []:
            durations[f"Import {path}"] = [
                time_call(import_paths, create_workspace(), [path]) for _ in range(5)
            ]
        for count in (triples // 10, triples):
            workspace, path = create_workspace(), _write_ontology(Path(directory, "things.ttl"), count // 5)
            durations[f"Import {count:,} triples"] = [time_call(import_paths, workspace, [path])]
            durations[f"Adopt a class from {count:,} triples"] = [
                time_call(Ontologies(workspace).adopt, ["kind 1"])
            ]
        for count in (facts // 10, facts):
            path = _write_csv(Path(directory, "things.csv"), count // 5)
            durations[f"Import {count:,} facts in CSV"] = [
                time_call(import_paths, create_workspace(), [path])
            ]
    print_durations(durations)
