"""tallybn-mpi gives what one process gives. The ranks talk over loopback alone."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

MPIRUN = shlex.split(
    "mpirun --allow-run-as-root --oversubscribe --bind-to none --timeout 240 --mca pml ob1 "
    "--mca btl self,tcp --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo"
)


@pytest.fixture
def mpirun(tallybn, root, tmp_path):
    """mpirun(ranks, arguments...) starts a job. With a list of folders, each has one rank."""
    program = tallybn.path.with_name("tallybn-mpi")
    if not program.exists() or not shutil.which("mpirun"):
        pytest.skip("Open MPI is not installed")
    shutil.copy(root / "docs/example/commute.csv", tmp_path / "t.csv")
    env = {"TALLYBN_CACHE_DIR": str(program.parent / "cache")} | os.environ
    env["LSAN_OPTIONS"] = "detect_leaks=0"  # Open MPI leaks, from modules that it has unloaded

    def start(ranks, *arguments):
        places = (
            [["-n", ranks]] if isinstance(ranks, int) else [["-n", 1, "-wdir", f] for f in ranks]
        )
        words = [word for place in places for word in (":", *place, program, *arguments)]
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        command = [*MPIRUN, *map(str, words[1:])]
        return subprocess.Popen(command, cwd=tmp_path, env=env, text=True, **streams)

    return start


def finish(job, status=0):
    stdout, stderr = job.communicate()
    assert job.returncode == status, stderr
    return stdout, stderr


def without_times(text):
    return re.sub(r'"seconds": \{.*?\}', "", text)


@pytest.mark.parametrize(
    ("ranks", "arguments"),
    [
        (1, "learn t.csv --bootstrap 7 --search hc"),
        (2, "learn t.csv --bootstrap 7 --search hc --restarts 1 --json -o out.json"),
        (3, "learn t.csv --bootstrap 2 -o out.bif.gz"),
        (2, "learn t.csv --restarts 2 --json"),
        (3, "learn t.csv --search hc --restarts 7 --score k2 --seed 3 --json -o out.json"),
        (2, "learn t.csv --na heavy --search hc --restarts 3 --json -o out.json"),
        (3, "learn t.csv --events --search hc --bootstrap 4 --json -o out.json"),
        (2, "parent-sets t.csv --max-parents 4 --require day->late --json -o out.jkl"),
        (3, "parent-sets t.csv --score bdeu --numbers out.csv"),
        (3, "parent-sets t.csv --max-parents 2 --no-prune"),
    ],
)
def test_ranks_give_the_bytes_of_one_process(tallybn, mpirun, tmp_path, ranks, arguments):
    def take_files():
        files = {path: path.read_bytes() for path in tmp_path.iterdir() if path.name != "t.csv"}
        for path in files:
            path.unlink()
        return files

    alone = tallybn(*arguments.split())
    expected = (without_times(alone.stdout), alone.stderr, take_files())
    stdout, stderr = finish(mpirun(ranks, *arguments.split()))
    assert (without_times(stdout), stderr, take_files()) == expected


@pytest.mark.parametrize("flags", [(), ("--events", "--max-lags", 4)])
def test_a_time_limit_ends_every_rank(mpirun, flags):
    job = mpirun(3, "learn", "t.csv", "--bootstrap", 10**8, "--time-limit", 0.3, *flags)
    stdout, stderr = finish(job)
    assert "stopped: time limit" in stdout
    assert stderr.count("stopped early") == 1


def test_a_fault_of_all_ranks_is_told_once(mpirun):
    stdout, stderr = finish(mpirun(2, "learn", "-"), status=2)
    assert (stdout, stderr.count("standard input cannot be read")) == ("", 1)


@pytest.mark.parametrize(
    ("table", "words"), [(False, "rank 1 on .*: cannot open t.csv"), (True, "different tables")]
)
def test_a_rank_without_the_table_ends_the_job(mpirun, write, tmp_path, table, words):
    old, elsewhere = write("old.jkl", "old"), tmp_path / "elsewhere"
    elsewhere.mkdir()
    if table:
        write("elsewhere/t.csv", (tmp_path / "t.csv").read_text().replace("heavy", "light", 1))
    job = mpirun([tmp_path, elsewhere], "parent-sets", "t.csv", "--max-parents", 2, "-o", old)
    assert re.search(words, finish(job, status=1)[1])
    assert old.read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} == {"t.csv", "old.jkl", "elsewhere"}


def test_a_killed_rank_ends_the_job(mpirun, write, tmp_path):
    old = write("old.json", "old")
    job = mpirun(2, "learn", "t.csv", "--bootstrap", 10**8, "-o", old)

    def working_ranks():
        ranks = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
        return [rank for rank in ranks if "libpocl" in Path(f"/proc/{rank}/maps").read_text()]

    while len(working_ranks()) < 2:
        assert job.poll() is None
        time.sleep(0.05)
    os.kill(int(working_ranks()[1]), signal.SIGKILL)
    assert "signal 9" in finish(job, status=128 + 9)[1]
    assert old.read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} == {"t.csv", "old.json"}
