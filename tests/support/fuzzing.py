"""Hypothesis settings for fuzz tests. They are seeded by default; MIOE_FUZZ=50 runs 50 times as many, unseeded."""

import os

from hypothesis import HealthCheck, settings

_EXAMPLE_MULTIPLIER = int(os.environ.get("MIOE_FUZZ", "0"))


def build_fuzz_settings(example_count):
    return settings(
        max_examples=example_count * (_EXAMPLE_MULTIPLIER or 1),
        derandomize=not _EXAMPLE_MULTIPLIER,
        suppress_health_check=[HealthCheck.too_slow],
    )
