"""Readers for CSV, TSV, XLSX and JSON Lines tables."""
