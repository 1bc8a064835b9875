import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.world import write_questions

pytest_plugins = ["tests.support.browser", "tests.support.commands", "tests.support.databases"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real photos and benchmark rows, which are not part of the project."""
    folder = os.environ.get("SMA_TEST_DATA")
    if not folder:
        pytest.skip("SMA_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture
def questions(tmp_path):
    """A file of 24 questions on 12 images."""
    return write_questions(tmp_path / "data")
