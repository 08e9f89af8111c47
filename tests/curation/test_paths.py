import subprocess
import sys


def test_paths_module_does_not_import_duckdb_or_pydantic():
    script = "import sys, mioe_curation.paths; print({'duckdb', 'pydantic'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
