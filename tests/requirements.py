"""Skipping a test whose data or program is absent, except in CI, where that is a failure."""

import os
import shutil

import pytest


def require(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def require_programs(*names):
    for name in names:
        require(shutil.which(name), f"the program {name}")
