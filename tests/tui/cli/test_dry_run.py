import json
import subprocess
import sys

from typer.testing import CliRunner

from mioe_engine import load_study, plan_study
from mioe_tui.cli.main import app
from support.synthetic_model import create_synthetic_workspace

SCRIPT = """
import sys
from mioe_tui.cli.main import app
app(sys.argv[1:], standalone_mode=False)
sys.exit(", ".join(sys.modules.keys() & {"torch", "transformers"}) or 0)
"""


def read_tree(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def test_dry_run_writes_nothing_and_imports_no_torch(synthetic_settings, tmp_path):
    workspace = create_synthetic_workspace(tmp_path / "ws")
    settings = {"model": synthetic_settings["model"], "device": "cpu", "layers": "0,1", "search": "halving"}
    settings |= {"controls": "none,permuted_labels", "component": "mlp"}
    flags = [f"--{key}={value}" for key, value in settings.items()]
    files = read_tree(tmp_path)
    command = [
        "-w",
        workspace.path,
        "run",
        "--dry-run",
        "--json",
        "--entailment",
        "--trials-per-pass=2",
        *flags,
    ]
    process = subprocess.run([sys.executable, "-c", SCRIPT, *command], capture_output=True, cwd=tmp_path)
    assert process.returncode == 0, process.stderr
    assert read_tree(tmp_path) == files
    document = json.loads(process.stdout)
    assert document["id"] == plan_study(load_study(**settings, dataset=workspace.freeze())).id
    assert [trial["name"] for trial in document["trial_details"]] == document["trials"]
    assert {(trial["method"], trial["control"]) for trial in document["trial_details"]} == {
        ("mdas", None),
        ("mdas", "permuted_labels"),
        ("none", None),
    }


def test_dry_run_rejects_memory_limit_below_model_and_libraries(synthetic_settings, tmp_path):
    flags = [f"--{key}={value}" for key, value in synthetic_settings.items()]
    result = CliRunner().invoke(app, ["-w", str(tmp_path), "run", "--dry-run", "--memory-gb=0.1", *flags])
    assert "but memory_gb is 0.1" in str(result.exception)
