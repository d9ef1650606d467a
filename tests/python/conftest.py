"""Fixtures for the installed package. The oracle is mostly the command that came with it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD_DIR", "build")
os.environ.setdefault("TALLYBN_CACHE_DIR", str(BUILD / "cache"))
os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Each test runs in a folder of its own, which has docs/example."""
    shutil.copytree(ROOT / "docs/example", tmp_path / "docs/example")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture
def commute():
    return pd.read_csv("docs/example/commute.csv")


@pytest.fixture(scope="session")
def run():
    """Runs a program, checks that it succeeds, and returns its output."""

    def run_program(*words, **options):
        words = [str(word) for word in words]
        result = subprocess.run(words, capture_output=True, text=True, timeout=600, **options)
        assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
        return result.stdout

    return run_program


@pytest.fixture(scope="session")
def report(run):
    """What a command prints under --json."""
    return lambda *words: json.loads(run("tallybn", *words, "--json"))
