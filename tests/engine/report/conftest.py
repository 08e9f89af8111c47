import shutil

import pytest

from mioe_engine.modulation import open_modulation
from support.paths import SAMPLES_DIRECTORY


@pytest.fixture(scope="session")
def sample_modulation():
    return open_modulation(SAMPLES_DIRECTORY / "modulation-1")


@pytest.fixture
def unfinished_study_directory(tmp_path):
    """The directory of the study `unfinished` in the workspace `ws`. None of its trials has finished."""
    study_directory = shutil.copytree(SAMPLES_DIRECTORY / "study-1", tmp_path / "ws/studies/unfinished")
    shutil.rmtree(study_directory / "trials")
    return study_directory
