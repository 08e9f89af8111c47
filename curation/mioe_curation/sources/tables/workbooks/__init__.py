"""Reads the cells of XLSX, XLS and ODS workbooks as they are displayed."""
