import subprocess
import sys

import mioe_engine


def test_every_exported_name_resolves_to_its_definition():
    assert [getattr(mioe_engine, name).__name__ for name in mioe_engine.__all__] == mioe_engine.__all__


def test_settings_and_results_exports_do_not_import_torch():
    script = (
        "import sys; sys.modules['torch'] = None; "
        "from mioe_engine import Event, Results, Study, Trial, find_study, list_studies, load_study, open_study"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
