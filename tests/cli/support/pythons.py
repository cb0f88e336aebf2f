"""Finds the Python interpreters that the tests record."""

import functools
import os
import shutil
import subprocess

import pytest

SYSTEM = "/usr/bin/python3"


@functools.cache
def recent():
    """The path of a Python that supports perf. PYENV_VERSION wakes one that is behind a shim."""
    probe = "import sys; assert sys.is_stack_trampoline_active(); print(sys.executable, end='')"
    for version in (f"3.{minor}" for minor in range(14, 11, -1)):
        if shutil.which(f"python{version}"):
            words = [f"python{version}", "-X", "perf", "-c", probe]
            env = {**os.environ, "PYENV_VERSION": version}
            if path := subprocess.run(words, env=env, capture_output=True, text=True).stdout:
                return path
    pytest.skip("NOT TESTED: there is no python3.12 to 3.14 with perf support")
