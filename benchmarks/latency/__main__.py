import typer

from .app import benchmark_app
from .importing import benchmark_importing, benchmark_infoboxes
from .lab import benchmark_lab
from .results import benchmark_analysis, benchmark_results

app = typer.Typer(help="Latency benchmarks. Each prints a Markdown table.", add_completion=False)
for command in (
    *(benchmark_analysis, benchmark_results, benchmark_infoboxes),
    *(benchmark_importing, benchmark_lab, benchmark_app),
):
    app.command(command.__name__.removeprefix("benchmark_"))(command)

if __name__ == "__main__":
    app()
