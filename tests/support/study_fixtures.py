import pytest

from support.simulated_study import build_varied_rates, create_simulated_study


@pytest.fixture(scope="session")
def varied_study(tmp_path_factory):
    """A simulated study with seeds, a window and controls, which is the only study in its workspace."""
    studies_directory = tmp_path_factory.mktemp("workspace") / "studies"
    studies_directory.mkdir()
    return create_simulated_study(studies_directory / "varied", build_varied_rates())
