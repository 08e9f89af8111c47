"""Command-line options that several benchmarks share."""

from pathlib import Path
from typing import Annotated

import typer

from .baseline import BASELINE_CONFIGS
from .models import MODEL_SHAPES
from .workloads import CATALOGUE, TEMPLATES

ModelOption = Annotated[
    str, typer.Option(help=f"A Hub name, a directory, or one of {', '.join(MODEL_SHAPES)}.")
]
PromptsOption = Annotated[
    str, typer.Option(help=f"Comma-separated prompt sets, from {', '.join([*TEMPLATES, CATALOGUE])}.")
]
BaselinesOption = Annotated[
    str, typer.Option(help=f"Comma-separated pyvene baselines, from {', '.join(BASELINE_CONFIGS)}.")
]
DatasetOption = Annotated[
    Path | None, typer.Option(help="A directory from `mioe export`. Default: the bundled catalogue.")
]
ProfileOption = Annotated[
    bool, typer.Option(help="Profile each baseline once, to measure its fraction of time in matmuls.")
]
