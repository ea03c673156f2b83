"""Every example and benchmark runs, in its quick setting, and ends in a table or a figure."""

import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize(
    "script", sorted(path.relative_to(EXAMPLES).as_posix() for path in EXAMPLES.rglob("[a-z]*.py"))
)
def test_it_runs(script, tmp_path):
    done = subprocess.run(
        [sys.executable, EXAMPLES / script, "--quick"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.strip() or any(tmp_path.glob("*.[pj][np]g"))
