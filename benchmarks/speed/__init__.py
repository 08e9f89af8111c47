"""Engine speed benchmarks. See docs/evaluation/performance.md and `python -m benchmarks.speed --help`."""
