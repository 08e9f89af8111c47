import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["support.model_fixtures", "support.study_fixtures", "support.workspace_fixtures"]

# Disable the default endpoints, so that no test or subprocess reaches a live service.
os.environ.update(MIOE_SPARQL_ENDPOINT="none", MIOE_WIKIPEDIA_API="none", MIOE_SCHEMA_ORG_URL="none")
if "PYTEST_XDIST_WORKER" in os.environ:
    # Busy-waiting OpenMP threads would make two xdist workers slower than one.
    os.environ.update(OMP_NUM_THREADS="1", OMP_WAIT_POLICY="PASSIVE")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not os.environ.get("MIOE_SLOW_TESTS"):
        pytest.skip("set MIOE_SLOW_TESTS=1 to run the slowest tests")


def pytest_collection():
    gc.disable()


def pytest_collection_finish():
    # Otherwise every full collection scans the millions of objects that importing torch and transformers creates.
    gc.freeze()
    gc.enable()


def pytest_sessionfinish():
    gc.unfreeze()  # Frozen objects would be reported as leaks at exit.


@pytest.fixture(scope="session")
def real_data_directory():
    """Return the directory of third-party data that `MIOE_TEST_DATA` names. Skip the test if there is none."""
    directory = os.environ.get("MIOE_TEST_DATA")
    if not directory or not Path(directory).is_dir():
        pytest.skip(f"MIOE_TEST_DATA={directory!r} is not a directory")
    return Path(directory).resolve()
