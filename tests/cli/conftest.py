"""Fixtures for testing the program as a user runs it.

CTest names the program in $TALLYBN. By hand, `pytest tests/cli` tests build/tallybn.
"""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TIMEOUT = 300
# The oracles' matrices are small, and numpy's threads spin for seconds when the cores are busy.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


class Program:
    """Runs tallybn in the test's own folder. Arguments may be paths or numbers."""

    def __init__(self, folder):
        self.path = Path(os.environ.get("TALLYBN", ROOT / "build/tallybn")).resolve()
        self.folder = folder

    def start(self, *arguments, env=None, **options):
        """Starts the program, with pipes for the streams that `options` does not name."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        defaults = {"TALLYBN_CACHE_DIR": str(self.path.parent / "cache")}
        return subprocess.Popen(
            [self.path, *map(str, arguments)],
            cwd=self.folder,
            env=defaults | os.environ | {k: str(v) for k, v in (env or {}).items()},
            # A shell's background job would pass an ignored Ctrl-C on.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            **pipes | options,
        )

    def __call__(self, *arguments, status=0, input=b"", **options):
        """Runs the program, checks its exit status, and returns `.stdout` and `.stderr` as text."""
        with self.start(*arguments, **options) as process:
            try:
                data = input.encode() if isinstance(input, str) else input
                streams = process.communicate(data, timeout=TIMEOUT)
            finally:
                process.kill()
        stdout, stderr = ((stream or b"").decode() for stream in streams)
        assert process.returncode == status, stderr
        return subprocess.CompletedProcess(process.args, status, stdout, stderr)

    def json(self, *arguments, **options):
        """Runs the program with --json, and returns the object."""
        return json.loads(self(*arguments, "--json", **options).stdout)

    def fails(self, *arguments, status=1, **options):
        """Runs the program, checks that it fails with no result, and returns its message."""
        result = self(*arguments, status=status, **options)
        assert result.stdout == ""
        return result.stderr


@pytest.fixture
def tallybn(tmp_path):
    return Program(tmp_path)


@pytest.fixture
def write(tmp_path):
    """write(name, text or bytes) makes a file in the test's folder, and returns its path."""

    def write_file(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture(scope="session")
def root():
    """The top of the source tree."""
    return ROOT


@pytest.fixture(scope="session")
def shared():
    """The folder of public data beside the source tree. Skips the test where it is absent."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("../shared is absent")
    return folder
