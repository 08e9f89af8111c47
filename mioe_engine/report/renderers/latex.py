"""The LaTeX renderer: a file for each table, and a main document that includes the tables and figures."""

from collections.abc import Iterator, Sequence
from math import ceil

from mioe_engine.core.types import Row
from mioe_engine.presentation.table_spec import ColumnSpec
from mioe_engine.report.document import (
    Block,
    Chapter,
    CsvFile,
    Figure,
    Headline,
    Notice,
    Table,
    format_report_title,
)
from mioe_engine.report.renderers.latex_escape import TRANSLITERATION_MACRO, escape_latex

_MAX_LINES_PER_PAGE = 50
_MAX_UNWRAPPED_CELL_LENGTH = 66

_PREAMBLE = r"""\documentclass[10pt]{article}
\usepackage[a4paper,hmargin=1.9cm,vmargin=2.2cm]{geometry}
\usepackage{booktabs,graphicx}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.6em}
\setlength{\emergencystretch}{3em}
\raggedbottom
% Tables and figures do not float.
\usepackage{float}
\floatplacement{table}{H}
\floatplacement{figure}{H}"""


def render_latex_table(name: str, table: Table) -> str:
    """Render `table` with the label `tab:{name}`, as one float per page: longtable fails in two-column papers."""
    lines = [r"% Needs \usepackage{booktabs,graphicx}.", TRANSLITERATION_MACRO]
    alignments = "".join(_get_alignment(table, column) for column in table.columns)
    for page_index, body in enumerate(_paginate_rows(table)):
        lines.append(r"\begin{table}")
        if page_index:
            lines.append(
                rf"\addtocounter{{table}}{{-1}}\caption[]{{{escape_latex(table.title)}, continued.}}"
            )
        else:
            lines.append(_render_caption(table) + rf"\label{{tab:{name}}}")
        lines += [
            r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{alignments}}}",
            r"\toprule",
            *_render_header(table),
            *body,
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
    return "\n".join([*lines, ""])


def render_latex_document(chapters: Sequence[Chapter]) -> str:
    lines = [_PREAMBLE, TRANSLITERATION_MACRO, rf"\title{{{escape_latex(format_report_title(chapters))}}}"]
    lines += [r"\author{A mioe report}\date{}", r"\begin{document}", r"\maketitle"]
    for index, chapter in enumerate(chapters):
        page_break = r"\clearpage" if index else ""
        lines.append(rf"{page_break}\section{{{escape_latex(f'{chapter.kind}: {chapter.title}')}}}")
        lines.append(escape_latex(" · ".join(chapter.metadata)))
        lines += [_render_block(chapter.prefix, block) for block in chapter.introduction]
        for section in chapter.sections:
            lines.append(rf"\subsection{{{escape_latex(section.title)}}}")
            lines += [_render_block(chapter.prefix, block) for block in section.blocks]
    return "\n\n".join([*lines, "\\end{document}\n"])


def _render_block(prefix: str, block: Block) -> str:
    match block:
        case Table():
            return rf"\input{{tables/{prefix}{block.name}}}"
        case Figure():
            name = prefix + block.name
            graphic = rf"\includegraphics[width=\linewidth,height=0.85\textheight,keepaspectratio]{{figures/{name}}}"
            caption = _render_caption(block) + rf"\label{{fig:{name}}}"
            return "\n".join([r"\begin{figure}\centering", graphic, caption, r"\end{figure}"])
        case CsvFile():
            return rf"{{\small {escape_latex(f'{block.title}: tables/{prefix}{block.name}.csv')}.}}"
        case Headline():
            bold_text = escape_latex(f"{block.label}: {block.value}")
            return rf"\textbf{{{bold_text}}} {escape_latex(block.interval)}. {escape_latex(block.text)}"
        case Notice():
            return rf"\emph{{{escape_latex(block.text)}}}"
        case str():
            return escape_latex(block)


def _render_caption(block: Table | Figure) -> str:
    title = escape_latex(block.title)
    return rf"\caption[{{{title}}}]{{{title}. {escape_latex(block.caption)}}}"


def _get_alignment(table: Table, column: ColumnSpec) -> str:
    if column.interval_keys:
        return "c" if table.has_stacked_intervals else "l"
    return "r" if column.is_numeric else "l"


def _render_header(table: Table) -> Iterator[str]:
    if spans := table.column_spans:
        yield _join_cells([rf"\multicolumn{{{span}}}{{c}}{{{escape_latex(group)}}}" for group, span in spans])
        last_column = 0
        for group, span in spans:
            last_column += span
            if group:
                yield rf"\cmidrule(lr){{{last_column - span + 1}-{last_column}}}"
    yield _join_cells([escape_latex(column.title) for column in table.columns])


def _paginate_rows(table: Table) -> list[list[str]]:
    """Return the body lines of each page. A row group that continues on a new page repeats its heading."""
    groups = {
        heading: [_render_row(table, row) for row in rows] for heading, rows in table.row_groups.items()
    }
    total_line_count = sum(bool(heading) + sum(map(len, rows)) for heading, rows in groups.items())
    # Pages have equal sizes, so that the last page never has a single row.
    page_size = total_line_count / max(1, ceil(total_line_count / _MAX_LINES_PER_PAGE))
    pages: list[list[str]] = [[]]
    line_count = 0
    for heading, rows in groups.items():
        for index, lines in enumerate(rows):
            if line_count >= page_size * len(pages):
                pages.append([])
            if index == 0 or not pages[-1]:
                pages[-1].append(r"\midrule")
                if heading:
                    cell = rf"\multicolumn{{{len(table.columns)}}}{{l}}{{\textit{{{escape_latex(heading)}}}}}"
                    pages[-1].append(_join_cells([cell]))
            pages[-1] += lines
            line_count += len(lines) + (bool(heading) and index == 0)
    return pages


def _render_row(table: Table, row: Row) -> list[str]:
    """Return one line for `row`, or two if its intervals go below its values."""
    values = [_render_value(column, row) for column in table.columns]
    intervals = [
        rf"{{\scriptsize {escape_latex(interval)}}}" if interval else ""
        for interval in (column.format_interval(row, typeset=True) for column in table.columns)
    ]
    if table.has_stacked_intervals and any(intervals):
        return [_join_cells(values) + "[-1pt]", _join_cells(intervals) + "[1.5pt]"]
    return [_join_cells([" ".join(filter(None, cell)) for cell in zip(values, intervals, strict=True)])]


def _render_value(column: ColumnSpec, row: Row) -> str:
    text = column.format_value(row, typeset=True)
    latex = escape_latex(text)
    if latex and row.get("strong"):
        latex = rf"\textbf{{{latex}}}"
    elif latex and column.format == "code":
        latex = rf"\texttt{{{latex}}}"
    if len(text) > _MAX_UNWRAPPED_CELL_LENGTH:
        return rf"\parbox[t]{{0.65\linewidth}}{{\raggedright\strut {latex}\strut}}"
    return latex


def _join_cells(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"
