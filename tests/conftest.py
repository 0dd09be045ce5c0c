import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def recordings():
    folder = os.environ.get("HIL_RECORDINGS")
    if not folder:
        pytest.skip("HIL_RECORDINGS does not name a folder of real recordings")
    return Path(folder).resolve()


@pytest.fixture
def hil(tmp_path):
    """Runs the real command in a scratch folder, and checks its exit status and that it shows no traceback."""

    def run(*words, status=0):
        command = [sys.executable, "-m", "hil", *map(str, words)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=600)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run
