"""Latency benchmarks of analyses, imports and the app. `python -m benchmarks.latency --help` lists them."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))  # For `support.simulated_study`.
