"""Latency of the analyses and of the Results screen, on a simulated study."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, product
from pathlib import Path
from tempfile import TemporaryDirectory

from mioe_curation import Workspace
from mioe_engine import Trial, open_study
from mioe_engine.core.types import PAPER_METHODS
from mioe_engine.presentation.score_tables import SUMMARY_TABLE
from mioe_engine.presentation.study_tables import STUDY_ANALYSES
from mioe_engine.presentation.table_spec import AnalysisSpec
from mioe_tui.app.screens.results.result_sources import STUDY_SOURCE
from mioe_tui.app.screens.results.views.registry import create_views
from support.simulated_study import AXIOM, StudySize, build_varied_rates, create_simulated_study

from .timing import launch_app, print_durations, time_call

_STUDY_ID = "simulated"
_TAB, _SHIFT_TAB = b"\t", b"\x1b[Z"


@contextmanager
def _create_study_workspace(trial_count: int, pair_count: int) -> Iterator[Workspace]:
    """Yield a workspace with a study of 93 classes, and `pair_count` pairs per kind and held-out split."""
    rates = build_varied_rates()
    grid = product(range(64, 0, -1), range(1, 32), PAPER_METHODS)
    for rank, layer, method in islice(grid, max(0, trial_count - len(rates))):
        rates[Trial(AXIOM, method, (layer,), rank)] = (0.8 - abs(layer - 12) / 40, 0.7)
    print(f"{len(rates)} trials, {8 * pair_count:,} held-out pairs.\n")
    with TemporaryDirectory() as directory:
        workspace = Workspace.create(Path(directory), empty=True)
        create_simulated_study(workspace.studies_dir / _STUDY_ID, rates, StudySize(93, 2, pair_count, 3))
        yield workspace


def benchmark_analysis(trials: int = 150, pairs: int = 1024) -> None:
    """Time each analysis of a simulated study, including opening it. --pairs is per kind and split."""
    with _create_study_workspace(trials, pairs) as workspace:

        def run_analysis(spec: AnalysisSpec) -> None:
            spec.get_rows(open_study(workspace.studies_dir / _STUDY_ID), between=("mdas", "das"))

        specs = [SUMMARY_TABLE, *STUDY_ANALYSES.values()]
        print_durations({spec.name: [time_call(run_analysis, spec)] for spec in specs})


def _build_view_pattern(title: str) -> str:
    """Match the tab's `title`, unless the state line still has the loading message in place of the axiom."""
    return rf"(?s)\A(?!.*Loading the(?!.*{AXIOM})).*{re.escape(title)}"


def benchmark_results(trials: int = 150, pairs: int = 1024) -> None:
    """Time each view of a simulated study until its last repaint. --pairs is per kind and split."""
    titles = [view.spec.title for view in create_views().values() if view.source is STUDY_SOURCE]
    with (
        _create_study_workspace(trials, pairs) as workspace,
        launch_app(workspace.path, idle_seconds=1) as time_keys,
    ):
        time_keys(b"", AXIOM)
        durations = {
            title: [time_keys(_TAB if index else b"4", _build_view_pattern(title))]
            for index, title in enumerate(titles)
        }
        durations["Return to a view"] = [
            time_keys(_SHIFT_TAB, _build_view_pattern(title)) for title in reversed(titles[:-1])
        ]
    print_durations(durations)
