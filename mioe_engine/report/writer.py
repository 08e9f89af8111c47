"""Writing a report: one HTML page, and LaTeX, CSV and PDF files of its tables and figures. Does not import torch."""

from collections.abc import Sequence
from pathlib import Path

from mioe_engine.analysis.results import Results
from mioe_engine.core.events import Event, ProgressCallback, ignore_progress
from mioe_engine.modulation import ModulationResults
from mioe_engine.report.comparison import build_comparison_chapter
from mioe_engine.report.document import Chapter, CsvFile, Figure, Table
from mioe_engine.report.modulation.chapter import build_modulation_chapter
from mioe_engine.report.output_directory import check_replaceable, write_files
from mioe_engine.report.plotting import render_figure
from mioe_engine.report.renderers.csv import render_csv
from mioe_engine.report.renderers.html import render_html
from mioe_engine.report.renderers.latex import render_latex_document, render_latex_table
from mioe_engine.report.study.chapter import build_study_chapter, build_study_sections
from mioe_engine.report.study.context import StudyContext
from mioe_ontologies.errors import InputError, NotFoundError

_PAGE_FILENAME = "index.html"


def write_report(
    folder: Path | str,
    studies: Results | Sequence[Results] = (),
    modulations: ModulationResults | Sequence[ModulationResults] = (),
    progress: ProgressCallback = ignore_progress,
) -> Path:
    """Write the report to the directory `folder`, and return the path of its HTML page.

    `folder` must be absent, empty or an unmodified report.
    """
    output_directory = Path(folder)
    check_replaceable(output_directory)
    chapters = build_chapters(
        [studies] if isinstance(studies, Results) else studies,
        [modulations] if isinstance(modulations, ModulationResults) else modulations,
        progress,
    )
    write_files(output_directory, render_files(chapters, progress))
    return output_directory / _PAGE_FILENAME


def latex_table(results: Results, name: str = "scores") -> str:
    """Return the LaTeX source of the table `name`, as the report of `results` has it in `tables/NAME.tex`."""
    table_names = []
    for section in build_study_sections(StudyContext(results)):
        for block in section.blocks:
            if isinstance(block, Table):
                if block.name == name:
                    return render_latex_table(name, block)
                table_names.append(block.name)
    raise NotFoundError(f"Study {results.id} has no table {name!r}. Its tables are {', '.join(table_names)}.")


def build_chapters(
    studies: Sequence[Results],
    modulations: Sequence[ModulationResults],
    progress: ProgressCallback = ignore_progress,
) -> list[Chapter]:
    """Build a chapter for each distinct study and modulation, after a comparison if there are several studies."""
    contexts = [StudyContext(study) for study in {study.id: study for study in studies}.values()]
    modulations = list({modulation.id: modulation for modulation in modulations}.values())
    if not (chapter_count := len(contexts) + len(modulations)):
        raise InputError(
            "`studies` and `modulations` are both empty. A report needs a study or a modulation."
        )
    chapters: list[Chapter] = []
    for context in contexts:
        progress(Event("analysing", len(chapters), chapter_count))
        chapters.append(build_study_chapter(context, _format_prefix(context.results.id, len(contexts))))
    for modulation in modulations:
        progress(Event("analysing", len(chapters), chapter_count))
        prefix = "modulation-" + _format_prefix(modulation.id, len(modulations))
        chapters.append(build_modulation_chapter(modulation, prefix))
    return [build_comparison_chapter(contexts), *chapters] if len(contexts) > 1 else chapters


def _format_prefix(run_id: str, run_count: int) -> str:
    """Return the file name prefix for one of `run_count` runs, which is empty for a single run.

    `run_id` comes from an untrusted file and goes into paths and LaTeX, so only ASCII letters and digits are kept.
    """
    safe_id = "".join(filter(str.isalnum, run_id.encode("ascii", "ignore").decode()))
    return f"{safe_id}-" if run_count > 1 else ""


def render_files(
    chapters: Sequence[Chapter], progress: ProgressCallback = ignore_progress
) -> dict[str, bytes]:
    """Return the content of each file of the report, by relative path."""
    blocks = [(chapter.prefix, block) for chapter in chapters for block in chapter.iter_blocks()]
    files, svgs = {}, {}
    for prefix, block in blocks:
        if isinstance(block, Table | CsvFile):
            files[f"tables/{prefix}{block.name}.csv"] = render_csv(block)
        if isinstance(block, Table):
            files[f"tables/{prefix}{block.name}.tex"] = render_latex_table(
                prefix + block.name, block
            ).encode()
    figures = {prefix + block.name: block for prefix, block in blocks if isinstance(block, Figure)}
    for index, (name, figure) in enumerate(figures.items()):
        progress(Event("drawing", index, len(figures)))
        files[f"figures/{name}.pdf"], svgs[name] = render_figure(figure)
    files["report.tex"] = render_latex_document(chapters).encode()
    files[_PAGE_FILENAME] = render_html(chapters, svgs).encode()
    return files
