import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from requirements import require

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# A shell makes its background jobs ignore Ctrl-C, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data():
    """The folder of real speech."""
    folder = Path(os.environ.get("KOULING_DATA", "../shared/data")).resolve()
    require((folder / "zh-words").is_dir(), "the speech data (set KOULING_DATA)")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["KOULING_CACHE"] = str(tmp_path_factory.mktemp("cache"))
