"""Latency of the Lab, from a key press to the model's answer."""

import re
import time
from pathlib import Path

from mioe_engine.modulation.config import DEFAULT_ALPHAS

from .timing import KEY_REPEAT_SECONDS, launch_app, print_durations

_RIGHT, _LEFT, _UP = b"\x1b[C", b"\x1b[D", b"\x1b[A"
_INITIAL_ALPHA = 2.0
_ALPHAS = sorted({*(quarters / 4 for quarters in range(17)), 5.0, *DEFAULT_ALPHAS})
"""The slider's non-negative values."""
_REPEAT_COUNT = 12


def _build_answer_pattern(alpha: float, pane_title: str = r"\w") -> str:
    return rf"{pane_title}: \S+ at α {re.escape(f'{alpha:+g}')} ─"


def benchmark_lab(workspace: Path) -> None:
    """Time uncached steps of α in the Lab, on the latest study in WORKSPACE."""
    with launch_app(workspace) as time_keys:
        time_keys(b"", "instance_of")
        durations = {"First answer": [time_keys(b"5", _build_answer_pattern(_INITIAL_ALPHA, "kept"))]}
        target_seconds = durations["Step, target prompt"] = []
        total_seconds = durations["Step, both prompts"] = []
        for alpha in _ALPHAS[_ALPHAS.index(_INITIAL_ALPHA) + 1 :]:
            target_seconds.append(time_keys(_RIGHT, _build_answer_pattern(alpha)))
            total_seconds.append(target_seconds[-1] + time_keys(b"", _build_answer_pattern(alpha, "kept")))
        # Each of these steps is sent while the model computes the previous step's attribute prompt.
        time_keys(b"0", _build_answer_pattern(0))
        durations["Step while the model is busy"] = [
            time_keys(_LEFT, _build_answer_pattern(-alpha)) for alpha in _ALPHAS[1:9]
        ]
        # Another layer has no cached responses. The requests for skipped values must not be queued.
        time_keys(_UP + b"0", _build_answer_pattern(0))
        for _ in range(_REPEAT_COUNT - 1):
            time_keys(_RIGHT, "")
            time.sleep(KEY_REPEAT_SECONDS)
        durations[f"Last of {_REPEAT_COUNT} key repeats"] = [
            time_keys(_RIGHT, _build_answer_pattern(_ALPHAS[_REPEAT_COUNT]))
        ]
    print_durations(durations)
