"""The benchmark runs, and notices a wrong answer. Its timings are not judged here."""

import subprocess
import sys

import pytest


@pytest.fixture
def bench(tallybn, root, tmp_path):
    def run(case):
        folders = ["--build", tallybn.path.parent, "--folder", tmp_path, "--shared", tmp_path]
        (tmp_path / "cache").symlink_to(tallybn.path.parent / "cache")
        command = [sys.executable, root / "tests/bench/main.py", "width", "-k", case, "--runs=1"]
        return subprocess.run([*command, *folders], capture_output=True, text=True)

    (tallybn.path.parent / "cache").mkdir(exist_ok=True)
    return run


def test_runs_with_no_yardstick(bench):
    result = bench("100 rows, K = 3")
    assert result.returncode == 0, result.stderr
    assert "396,800" in result.stdout


def test_fails_when_the_yardstick_disagrees(bench, write, tmp_path):
    (tmp_path / "bench").mkdir()
    source = '#include <stdio.h>\nint main(void) { puts("families 396800 seconds 1 sum -1"); }\n'
    write("bench/yardstick.c", source)
    result = bench("100 rows, K = 3")
    assert result.returncode == 1
    assert "the sum" in result.stderr
