"""Compare `search = "halving"` with the full grid: the configuration that each selects, and the time that each takes.

    python benchmarks/halving.py [--seeds 1 2 3] [--steps 64]

Each seed samples its own subjects and pairs, and sweeps MDAS over eight layers. Both searches start in an empty
directory, so each runs its own filter. Only validation scores are read.
"""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from speed.output import print_table

from mioe_curation import Workspace
from mioe_engine import Event, Study, Trial, load_study, plan_study, run_study
from mioe_engine.analysis.selection import compute_validation_score
from mioe_tui.operations.studies import resolve_dataset

SETTINGS = {
    "model": "HuggingFaceTB/SmolLM2-135M",
    "dtype": "float32",
    "axiom": "instance_of",
    "classes": ["city", "country", "river", "company"],
    "layers": [3, 6, 9, 12, 15, 18, 21, 24],
    "controls": False,
    "max_subjects": 20,
    "max_attributes": 2,
    "max_templates": 3,
    "batch_size": 8,
    "learning_rate": 1e-2,
    "validation_pairs": 16,
    "test_pairs": 16,
}


@dataclass(frozen=True)
class Measurement:
    validation_scores: dict[Trial, float]
    """The validation Disentangle of each finished configuration."""
    cpu_seconds: float
    wall_seconds: float
    trial_cpu_seconds: float
    """Without loading the model and the filter."""

    @property
    def selected(self) -> Trial:
        return max(self.validation_scores, key=self.validation_scores.__getitem__)


def measure_search(study: Study) -> Measurement:
    plan, trial_start_times = plan_study(study), []

    def record_trial_start(event: Event) -> None:
        if event.stage == "trials":
            trial_start_times.append(time.process_time())

    with TemporaryDirectory() as studies_directory:
        cpu_start, wall_start = time.process_time(), time.perf_counter()
        results = run_study(plan, studies_directory, record_trial_start)
        cpu_end, wall_end = time.process_time(), time.perf_counter()
        scores = {
            trial: score
            for trial in results.configurations
            if (score := compute_validation_score(results.validation_scores, trial)) is not None
        }
    return Measurement(scores, cpu_end - cpu_start, wall_end - wall_start, cpu_end - trial_start_times[0])


def build_row(seed: int, grid: Measurement, halving: Measurement) -> dict[str, object]:
    best_score, score = grid.validation_scores[grid.selected], halving.validation_scores[halving.selected]
    row: dict[str, object] = {
        "Seed": seed,
        "Grid's best": f"layer {grid.selected.layers[0]}: {best_score:.3f}",
        "Halving's choice": f"layer {halving.selected.layers[0]}: {score:.3f}",
        "Gap": f"{best_score - score:.3f}",
    }
    titles = {"cpu_seconds": "CPU s", "wall_seconds": "Wall s", "trial_cpu_seconds": "CPU s of the trials"}
    for key, title in titles.items():
        part, total = getattr(halving, key), getattr(grid, key)
        row[title] = f"{part:.0f} of {total:.0f} ({part / total:.0%})"
    return row


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--steps", type=int, default=64)
    arguments, rows = parser.parse_args(), []
    with TemporaryDirectory() as directory:
        workspace = Workspace.create(Path(directory, "workspace"))
        for seed in arguments.seeds:
            study = resolve_dataset(workspace.path, load_study(**SETTINGS, seed=seed, steps=arguments.steps))
            grid, halving = (
                measure_search(study.model_copy(update={"search": search})) for search in ("grid", "halving")
            )
            scores = {
                f"Layer {trial.layers[0]}": f"{score:.3f}" for trial, score in grid.validation_scores.items()
            }
            print_table([{"Seed": seed} | scores])
            rows.append(build_row(seed, grid, halving))
    print_table(rows)


if __name__ == "__main__":
    main()
