"""Compilation of LaTeX documents with pdflatex."""

import subprocess

_PDFLATEX_COMMAND = "pdflatex -draftmode -interaction=nonstopmode -halt-on-error -no-shell-escape"


def assert_compiles(directory, document_name):
    command = [*_PDFLATEX_COMMAND.split(), document_name]
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True, errors="replace")
    assert process.returncode == 0, process.stdout[-2000:]
