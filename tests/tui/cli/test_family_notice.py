from dataclasses import replace

import pytest
from typer.testing import CliRunner

from mioe_engine import Trial
from mioe_tui.cli.main import app
from support.simulated_study import AXIOM, StudySize, create_simulated_study

SIZE = StudySize(3, 2, 20, 2)


@pytest.mark.parametrize("test_family_count", [1, 2])
def test_results_names_score_with_one_template_family(tmp_path, test_family_count):
    (tmp_path / "studies").mkdir()
    size = replace(SIZE, target_families=(3, test_family_count))
    study = create_simulated_study(
        tmp_path / "studies" / "s", {Trial(AXIOM, "das", (4,), 8): (0.5, 0.5)}, size
    )
    assert [row["cause_families"] for row in study.summary()] == [3, test_family_count]
    output = " ".join(CliRunner().invoke(app, ["-w", str(tmp_path), "results"]).stdout.split())
    assert ("do not cover other wording: Context Cause." in output) == (test_family_count == 1)
