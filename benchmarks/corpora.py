"""Where the benchmarks find their speech."""

import os
from pathlib import Path

DATA = Path(os.environ.get("KOULING_DATA", "../shared/data"))
