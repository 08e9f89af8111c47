"""HTML, LaTeX, CSV and PDF reports."""

from mioe_engine.report.writer import latex_table, write_report

__all__ = ["latex_table", "write_report"]
