"""A program's exit status, whatever becomes of its streams: 1 is kept for a failed ply."""

import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """
import os, signal, sys, time, typer
from houghkit._cli.app import make_app, run, say
from houghkit._support.files import written_whole

def talk():
    say("a message")
    print("a row", flush=True)

def crash():
    raise RuntimeError("unforeseen")

def abort():
    raise typer.Abort

def fail():
    print('層')
    raise typer.Exit(1)

def starve():
    import cv2, numpy
    cv2.resize(numpy.zeros((2, 2)), (2**25, 2**25))

def terminate():
    with written_whole("result.txt"):
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(60)

run(make_app("program", "", talk, crash, abort, fail, starve, terminate))
"""

pytestmark = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full device")


@pytest.mark.parametrize(
    "line, status, output, message",
    [
        ("talk >/dev/full", 3, "", "No space left"),
        ("--version >/dev/full", 3, "", "No space left"),
        ("--help >/dev/full", 3, "", "No space left"),
        ("talk >&-", 3, "", "standard output is closed"),
        ("talk 2>/dev/full", 0, "a row\n", ""),
        ("talk 2>&-", 0, "a row\n", ""),
        ("crash", 3, "", "RuntimeError: unforeseen"),
        ("abort", 3, "", "Aborted"),
        ("fail", 1, "層\n", ""),
        ("starve", 3, "", "not enough memory"),
        ("terminate", 3, "", "interrupted"),
    ],
)
def test_exit_status(tmp_path, line, status, output, message):
    command = [
        "sh",
        "-c",
        f'PYTHONIOENCODING=cp1252 exec "$0" -c "$1" {line}',
        sys.executable,
        PROGRAM,
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (status, output)
    assert message in done.stderr
    assert ("Traceback" in done.stderr) == (line == "crash")
    assert not any(tmp_path.iterdir())
