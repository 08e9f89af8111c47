"""Check that each reader rejects a file that exceeds a limit, within a memory and CPU time limit. Linux only.

    python benchmarks/limits.py [--quick]

The exit status is the number of failed cases.
"""

import argparse
import bz2
import gzip
import io
import json
import lzma
import multiprocessing
import os
import resource
import struct
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

import openpyxl
import psutil
import pyarrow.json
import xlwt

from mioe_curation import Workspace
from mioe_curation.importing import import_paths
from mioe_engine.config.study import load_study
from mioe_ontologies.catalogue import load_catalogue
from mioe_ontologies.dataset import read_manifest, read_split
from mioe_ontologies.errors import InputError
from mioe_ontologies.model import Catalogue

MB = 1 << 20
MEMORY_LIMIT_BYTES = 1024 * MB
"""The address space that a reader may add to that of the initialized process."""
CPU_LIMIT_SECONDS = 30
NESTING_DEPTH = 100_000

RDF_XML_TEMPLATE = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="a:">{}</rdf:RDF>'
ENTITY_JSON = '{"type": "item", "id": "Q1", "labels": {}}\n'
NESTED_ARRAYS = "[" * NESTING_DEPTH + "]" * NESTING_DEPTH
NESTED_TRIPLES = "<a:a> <a:p> " + "<<( <a:a> <a:p> " * NESTING_DEPTH + "1" + " )>>" * NESTING_DEPTH + " ."
EXPONENTIAL_ENTITIES = '<!ENTITY e0 "ha">' + "".join(
    f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(12)
)
SHEET_PATH = "xl/worksheets/sheet1.xml"
HEADER_CELLS = "".join(f'<c t="inlineStr"><is><t>{name}</t></is></c>' for name in ("subject", "class"))

Writer = Callable[[Path], object]
Reader = Callable[[], object]


def create_padded_writer(prefix: str, size_mb: int) -> Writer:
    """Return a writer of `prefix` padded to `size_mb`. It writes a sparse file, or compresses by file suffix."""

    def write_file(path: Path) -> None:
        if codec := {".gz": gzip, ".bz2": bz2, ".xz": lzma}.get(path.suffix):
            path.write_bytes(codec.compress(prefix.encode()) + codec.compress(b" " * MB) * size_mb)
        else:
            path.write_text(prefix + " " * 100_000)
            os.truncate(path, size_mb * MB)

    return write_file


@cache
def build_workbook_members() -> dict[str, bytes]:
    """Return the archive members of an empty workbook, except `SHEET_PATH`."""
    openpyxl.Workbook().save(buffer := io.BytesIO())
    with zipfile.ZipFile(buffer) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name != SHEET_PATH}


def create_workbook_writer(
    rows_xml: str, *, prolog: str = "", trailer: str = "", padding_mb: int = 0, declared_size: int = 0
) -> Writer:
    """Return an XLSX writer. A nonzero `declared_size` overwrites the sheet's size in the ZIP central directory."""

    def write_file(path: Path) -> None:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, content in build_workbook_members().items():
                archive.writestr(name, content)
            with archive.open(SHEET_PATH, "w") as sheet:
                sheet.write(
                    f'{prolog}<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">'
                    f"<sheetData><row>{HEADER_CELLS}</row>{rows_xml}</sheetData>{trailer}</worksheet>".encode()
                )
                sheet.writelines([b" " * MB] * padding_mb)
        if declared_size:
            archive_bytes = bytearray(path.read_bytes())
            struct.pack_into("<I", archive_bytes, archive_bytes.rindex(b"PK\1\2") + 24, declared_size)
            path.write_bytes(archive_bytes)

    return write_file


def create_ods_writer(rows_xml: str, *, prolog: str = "", padding_mb: int = 0) -> Writer:
    namespaces = " ".join(
        f'xmlns{alias}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for alias, name in (("", "table"), (":t", "table"), (":text", "text"))
    )

    def write_file(path: Path) -> None:
        with (
            zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            archive.open("content.xml", "w") as content,
        ):
            content.write(f"{prolog}<table {namespaces}>{rows_xml}</table>".encode())
            content.writelines([b" " * MB] * padding_mb)

    return write_file


def build_ods_row(text: str, *, row_count: int = 1, cell_attribute: str = "") -> str:
    return (
        f'<table-row t:number-rows-repeated="{row_count}">'
        f"<table-cell {cell_attribute}><text:p>{text}</text:p></table-cell></table-row>"
    )


def create_xls_writer(text: str, *, sheet_count: int, row_count: int) -> Writer:
    """Return a writer of sheets that have `text` in the last column of each row."""

    def write_file(path: Path) -> None:
        workbook = xlwt.Workbook()
        for sheet_index in range(sheet_count):
            sheet = workbook.add_sheet(str(sheet_index))
            for row_index in range(row_count):
                sheet.write(row_index, 255, text)
        workbook.save(path)

    return write_file


class Case(NamedTuple):
    relative_path: str
    content: str | Writer
    expected_message: str
    is_slow: bool = False

    def write_file(self, path: Path) -> None:
        if isinstance(self.content, str):
            path.write_text(self.content)
        else:
            self.content(path)


def iter_cases() -> Iterator[Case]:
    csv_header = "subject,class\n"
    workbooks = (("a.xlsx", ""), ("a.xls", ""), ("a.ods", ""))
    for filename, prefix in (("a.ttl", ""), ("a.csv", csv_header), ("a.jsonl", "{}\n"), *workbooks):
        yield Case(f"large/{filename}", create_padded_writer(prefix, 257), "256 MB")
    for suffix in ("gz", "bz2", "xz"):
        yield Case(
            f"large/a.csv.{suffix}",
            create_padded_writer(csv_header, 10_000),
            "256 MB",
            is_slow=suffix != "gz",
        )
    yield Case("large/a.owl.gz", create_padded_writer("", 10_000), "256 MB", is_slow=True)
    yield Case("large/ravel_a_entity_attributes.json", create_padded_writer("{", 257), "256 MB")
    yield Case(
        "large/entity.json", create_padded_writer(ENTITY_JSON[:-2] + ",\n" + '"a": 1,\n' * 2, 257), "256 MB"
    )
    yield Case("large/a.wikitext.gz", create_padded_writer("", 10_000), "4 MB")
    yield Case("large/reply.json", create_padded_writer('{"revisions": [', 65), "64 MB")
    for filename, prefix in (("dump.jsonl", ENTITY_JSON * 3), ("dump.xml", "<mediawiki>")):
        yield Case(f"large/{filename}", create_padded_writer(prefix, 2049), "2048 MB")
        for suffix in ("gz", "bz2", "xz"):
            yield Case(
                f"large/{filename}.{suffix}", create_padded_writer(prefix, 10_000), "2048 MB", is_slow=True
            )
    yield Case("line/dump.jsonl", create_padded_writer(ENTITY_JSON * 3, 33), "32 MB")
    yield Case("page/dump.xml.gz", create_padded_writer("<mediawiki><page><revision><text>", 10), "4 MB")

    yield Case("deep/a.ttl", NESTED_TRIPLES, "200 levels")
    yield Case("deep/quote.ttl", "<a:a> <a:p> '\"' . " + NESTED_TRIPLES, "200 levels")
    yield Case("deep/a.ofn", "Ontology(" + "ObjectComplementOf(" * NESTING_DEPTH, "200 levels")
    yield Case("deep/a.omn", "Ontology: Class: A SubClassOf: " + "p some " * NESTING_DEPTH, "200 levels")
    yield Case("deep/a.rdf", RDF_XML_TEMPLATE.format("<a>" * NESTING_DEPTH), "200 levels")
    yield Case("deep/a.jsonld", f'{{"a:p": {NESTED_ARRAYS}}}', "200 levels")
    yield Case("deep/obo.json", f'{{"graphs": [{{"nodes": {NESTED_ARRAYS}}}]}}', "200 levels")
    yield Case("deep/entity.json", f'{ENTITY_JSON[:-2]}, "a": {NESTED_ARRAYS}}}', "200 levels")
    yield Case("deep/reply.json", f'{{"revisions": {NESTED_ARRAYS}}}', "200 levels")
    yield Case("deep/a.jsonl", f'{{"subject": {NESTED_ARRAYS}}}', "nests too deep")
    yield Case("deep/ravel_a_entity_attributes.json", NESTED_ARRAYS, "200 levels")
    yield Case("deep/dump.xml", "<mediawiki>" + "<a>" * NESTING_DEPTH, "16 deep")

    yield Case(
        "entities/a.rdf",
        f"<!DOCTYPE r [{EXPONENTIAL_ENTITIES}]>" + RDF_XML_TEMPLATE.format("&e12;"),
        "expand",
    )
    repeated_entities = f'<!DOCTYPE r [<!ENTITY e "{"a" * 4 * MB}">]>' + RDF_XML_TEMPLATE.format("&e;" * 90)
    yield Case("entities/repeated.rdf", repeated_entities, "expand")
    yield Case("entities/dump.xml", f"<!DOCTYPE r [{EXPONENTIAL_ENTITIES}]><mediawiki/>", "DOCTYPE")
    yield Case(
        "entities/a.xlsx",
        create_workbook_writer("&e12;", prolog=f"<!DOCTYPE r [{EXPONENTIAL_ENTITIES}]>"),
        "not an XLSX",
    )
    yield Case("tag/a.rdf", f"<!-- {'a' * 20 * MB} -->", "16 MB")
    long_prefix_turtle = f"@prefix : <a:{'a' * MB}> . " + "".join(
        f":{index} a :C . " for index in range(10_000)
    )
    yield Case("prefixes/a.ttl", long_prefix_turtle, "100 times")

    column_names = [f"c{index}" for index in range(2000)]
    yield Case("columns/a.csv", ",".join(["subject,class", *column_names]), "1,000 columns")
    sparse_rows = "".join(json.dumps({"subject": "a", "class": "b", name: 1}) + "\n" for name in column_names)
    yield Case("columns/a.jsonl", sparse_rows, "1,000 columns")
    yield Case("cells/rows.csv", csv_header + "a,b\n" * 13_000_000, "25,000,000 cells")
    yield Case("cells/commas.csv", csv_header + "," * 26_000_000, "25,000,000 cells")
    yield Case("cells/a.jsonl", "{}\n" * 26_000_000, "25,000,000 cells", is_slow=True)
    yield Case("cell/a.csv", csv_header + "a" * MB, "131,072 characters")
    last_column_rows = "".join(f'<row r="{index}"><c r="XFD{index}"/></row>' for index in range(2, 5000))
    yield Case("cells/a.xlsx", create_workbook_writer(last_column_rows), "25,000,000 cells", is_slow=True)
    yield Case("rows/a.xlsx", create_workbook_writer('<row r="2000000000"/>'), "1,048,576 rows", is_slow=True)
    long_row = f'<row><c t="inlineStr"><is><t>{"a" * 30_000}</t></is></c></row>'
    merged_cells = '<mergeCells><mergeCell ref="A2:A20000"/></mergeCells>'
    yield Case(
        "merged/a.xlsx",
        create_workbook_writer(f'{long_row}<row r="20000">{HEADER_CELLS}</row>', trailer=merged_cells),
        "256 MB",
    )
    yield Case("unpacked/a.xlsx", create_workbook_writer("", padding_mb=300), "256 MB", is_slow=True)
    yield Case(
        "understated/a.xlsx",
        create_workbook_writer("", padding_mb=1200, declared_size=1000),
        "damaged",
        is_slow=True,
    )

    billion_columns = f't:number-columns-repeated="{10**9}"'
    billion_merged_columns = f't:number-columns-spanned="{10**9}"'
    for name, rows_xml, expected_message in (
        ("columns", build_ods_row("a", cell_attribute=billion_columns), "25,000,000 cells"),
        ("merged", build_ods_row("a", cell_attribute=billion_merged_columns), "25,000,000 cells"),
        ("rows", build_ods_row("a", row_count=10**9), "1,048,576 rows"),
        ("text", build_ods_row("a" * 30_000, row_count=10**5), "256 MB"),
        ("deep", "<a>" * NESTING_DEPTH, "200 levels"),
    ):
        yield Case(f"{name}/a.ods", create_ods_writer(rows_xml), expected_message)
    yield Case(
        "entities/a.ods",
        create_ods_writer("&e12;", prolog=f"<!DOCTYPE r [{EXPONENTIAL_ENTITIES}]>"),
        "expand",
    )
    yield Case("unpacked/a.ods", create_ods_writer("", padding_mb=300), "256 MB", is_slow=True)
    yield Case("text/a.xls", create_xls_writer("a" * 30_000, sheet_count=1, row_count=10_000), "256 MB")
    yield Case(
        "cells/a.xls",
        create_xls_writer("a", sheet_count=2, row_count=65_536),
        "25,000,000 cells",
        is_slow=True,
    )

    yield Case("catalogue-large/a.ttl", create_padded_writer("", 17), "16 MB")
    yield Case("catalogue-deep/a.ttl", NESTED_TRIPLES, "200 levels")
    yield Case("large/manifest.json", create_padded_writer("{", 65), "64 MB")
    yield Case("deep/manifest.json", NESTED_ARRAYS, "200 levels")
    yield Case("deep/train.jsonl", f'{{"answers": {NESTED_ARRAYS}}}', "changed from string to array")
    yield Case("line/train.jsonl", f'{{"prompt": "{"a" * 3 * MB}"}}', "1 MB")
    yield Case("large/study.toml", create_padded_writer("", 2), "1 MB")
    yield Case("deep/study.toml", f"layers = {NESTED_ARRAYS}", "200 levels")
    yield Case("dotted/study.toml", "a." * NESTING_DEPTH + "a = 1", "200 levels")


def select_reader(path: Path, workspace: Workspace) -> Reader:
    if path.parent.name.startswith("catalogue"):
        return partial(load_catalogue, path.parent)
    return {
        "study.toml": partial(load_study, path),
        "manifest.json": partial(read_manifest, path.parent),
        "train.jsonl": partial(read_split, path.parent, "train"),
    }.get(path.name, partial(import_paths, workspace, [path]))


def read_with_limits(read_file: Reader, sender: Connection) -> None:
    initial_memory = psutil.Process().memory_info()
    resource.setrlimit(resource.RLIMIT_AS, (initial_memory.vms + MEMORY_LIMIT_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_LIMIT_SECONDS,) * 2)
    try:
        read_file()
        message = "the file was accepted"
    except InputError as error:
        message = str(error)
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    sender.send((message[:2000], time.process_time(), (peak_bytes - initial_memory.rss) / MB))


def measure_reader(read_file: Reader) -> tuple[str, float, float]:
    """Call `read_file` in a child process. Return its error message, CPU seconds and additional peak memory in MB."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=read_with_limits, args=(read_file, sender))
    child.start()
    child.join()
    return receiver.recv() if receiver.poll() else (f"the reader exited with status {child.exitcode}", 0, 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="skip the cases that take several seconds")
    skip_slow = parser.parse_args().quick
    # Arrow's default allocator reserves a gigabyte of address space that it does not use.
    pyarrow.set_memory_pool(pyarrow.system_memory_pool())
    failure_count = 0
    with tempfile.TemporaryDirectory() as temporary_directory:
        workspace = Workspace.create_from_catalogue(Path(temporary_directory, "workspace"), Catalogue())
        for case in iter_cases():
            if skip_slow and case.is_slow:
                continue
            path = Path(temporary_directory, case.relative_path)
            path.parent.mkdir(exist_ok=True)
            case.write_file(path)
            message, cpu_seconds, memory_mb = measure_reader(select_reader(path, workspace))
            path.unlink()
            is_refused = case.expected_message in message and path.name in message
            failure_count += not is_refused
            status = f"refused: {case.expected_message}" if is_refused else f"FAILED: {message}"
            print(f"{case.relative_path:40}{cpu_seconds:6.2f} s{memory_mb:6.0f} MB  {status}", flush=True)
    return failure_count


if __name__ == "__main__":
    sys.exit(main())
