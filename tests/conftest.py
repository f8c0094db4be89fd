import os
from pathlib import Path

import pytest
from hypothesis import settings

from requirements import require

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real speech."""
    folder = Path(os.environ.get("KOULING_DATA", "../shared/data")).resolve()
    require((folder / "zh-words").is_dir(), "the speech data (set KOULING_DATA)")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["KOULING_CACHE"] = str(tmp_path_factory.mktemp("cache"))
