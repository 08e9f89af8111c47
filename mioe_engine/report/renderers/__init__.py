"""Report renderers: HTML, LaTeX and CSV."""
