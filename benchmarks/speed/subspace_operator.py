"""The cost of the subspace parametrization: one interchange and one optimizer step, without a model."""

from statistics import median
from typing import Annotated

import torch
import typer

from mioe_engine import Study, Trial
from mioe_engine.models.device import select_device

from .baseline import SubspaceOperator, create_initial_subspace
from .output import print_paragraph, print_table
from .timing import Job, JobFactory, time_interleaved
from .workloads import AXIOM

_PYVENE_COLUMN, _MIOE_COLUMN = "pyvene's rotation, s", "mioe's operator, s"


def benchmark_operator(
    sizes: Annotated[
        str, typer.Option(help="Comma-separated WIDTHxRANK values.")
    ] = "960x64,2560x256,2560x1024,4096x2048",
    largest_rotation: Annotated[
        int, typer.Option(help="The maximum rank for pyvene, which takes minutes at higher ranks.")
    ] = 1024,
    batch_size: int = 128,
    rounds: int = 1,
    device: str = "auto",
) -> None:
    """Time one step of the subspace operator alone, in pyvene and in mioe."""
    torch_device = torch.device(select_device(device))

    def create_job_factory(width: int, rank: int, uses_mioe_operator: bool) -> JobFactory:
        patch = create_initial_subspace(width, Trial(AXIOM, "mdas", (0,), rank), Study()).to(torch_device)
        operator = SubspaceOperator(patch, uses_mioe_operator)
        return lambda inputs: Job(
            lambda: operator.update_parameters(operator.intervention(*inputs).square().mean())
        )

    def measure_median_seconds(width: int, rank: int) -> dict[str, float]:
        job_factories = {}
        if rank <= largest_rotation:
            job_factories[_PYVENE_COLUMN] = create_job_factory(width, rank, uses_mioe_operator=False)
        job_factories[_MIOE_COLUMN] = create_job_factory(width, rank, uses_mioe_operator=True)
        timings = time_interleaved(
            job_factories, torch.randn(rounds, 2, batch_size, width, device=torch_device)
        )
        return {name: median(durations) for name, durations in timings.items()}

    measure_median_seconds(width=32, rank=4)  # Warm-up.
    print_paragraph(f"### Subspace operator on {batch_size} pairs of vectors, in float32 on {torch_device}")
    rows = []
    for size in sizes.split(","):
        medians = measure_median_seconds(*map(int, size.split("x")))
        row = {"Width × rank": size.replace("x", " × ")}
        row |= {name: f"{seconds:.3f}" for name, seconds in medians.items()}
        if _PYVENE_COLUMN in medians:
            row["Ratio"] = f"{medians[_PYVENE_COLUMN] / medians[_MIOE_COLUMN]:.0f}"
        rows.append(row)
    print_table(rows)
