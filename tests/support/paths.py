"""Locations in the checkout."""

from pathlib import Path

PROJECT_ROOT = Path(__file__).parents[2]
SAMPLES_DIRECTORY = PROJECT_ROOT / "tests" / "samples"
