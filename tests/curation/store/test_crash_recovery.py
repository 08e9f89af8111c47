import os

import pytest

from support import crash_injection


def test_workspace_keeps_acknowledged_writes_after_sigkill(tmp_path):
    """Set MIOE_KILLS=200 and use `pytest -s` for the full check, which prints counts by crash point."""
    counts = crash_injection.inject_crashes(tmp_path, int(os.environ.get("MIOE_KILLS", 6)))
    print(*(f"{count:5} {name}" for name, count in sorted(counts.items())), sep="\n")
    assert counts["acknowledged: import"] > 0 < counts["acknowledged: decide"]


@pytest.mark.parametrize(
    "faulty_step", [crash_injection.perform_without_commit, crash_injection.perform_partial_import]
)
def test_crash_injection_detects_faulty_writer(tmp_path, faulty_step):
    with pytest.raises(AssertionError, match="lost an acknowledged write, or kept a partial write"):
        crash_injection.inject_crashes(tmp_path, 20, perform_step=faulty_step)
