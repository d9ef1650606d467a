"""The cache of built kernels can only cost time."""

import os
import shutil

import pytest

TABLE = "A,B\na,u\nb,v\na,v\n"
COUNTS = "A\tB\tcount\na\tu\t1\na\tv\t1\nb\tv\t1\n"
OTHER_USER = 65534


@pytest.fixture
def count(tallybn, write, tmp_path):
    """count(processes) runs that many at once on the test's own cache, and checks each result."""
    arguments = ("count", write("t.csv", TABLE), "A", "B")

    def run(processes=1, **variables):
        env = {"TALLYBN_CACHE_DIR": tmp_path / "cache"} | variables
        for process in [tallybn.start(*arguments, env=env) for _ in range(processes)]:
            assert (*process.communicate(timeout=300), process.wait()) == (COUNTS.encode(), b"", 0)

    return run


@pytest.fixture
def cache(count, tmp_path):
    """A cache that one run has filled."""
    count()
    assert list((tmp_path / "cache").glob("*.program"))
    return tmp_path / "cache"


def entries(folder):
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.iterdir()}


def assert_mended(count, cache):
    """A sound cache is one that the next run leaves alone."""
    before = entries(cache)
    assert all(name.count(".") == 1 for name in before), "a draft was left behind"
    count()
    assert entries(cache) == before


def test_eight_processes_fill_it_at_once(count, tmp_path):
    count(8)
    assert_mended(count, tmp_path / "cache")


def test_damage_to_our_cache_and_the_drivers_is_mended(count, cache, tmp_path):
    drivers = {"POCL_CACHE_DIR": tmp_path / "pocl"}
    count(**drivers)
    damaged = {}
    for path in [*cache.iterdir(), *(tmp_path / "pocl").rglob("*.*")]:
        data = path.read_bytes()
        flipped = data[:20] + bytes([data[20] ^ 1]) + data[21:]
        damaged[path] = flipped if path.suffix == ".rates" else data[: len(data) // 2]
        path.write_bytes(damaged[path])
    count(**drivers)
    assert [path for path in cache.iterdir() if path.read_bytes() == damaged[path]] == []
    assert_mended(count, cache)


def test_what_is_not_a_file_is_no_entry(count, cache):
    for path in list(cache.iterdir()):
        path.unlink()
        (os.mkfifo if path.suffix == ".program" else os.mkdir)(path)
    count()


def test_a_cache_that_cannot_be_written(count, cache):
    shutil.rmtree(cache)
    cache.symlink_to("/proc/self/fdinfo")  # read-only for root too
    count()


def test_a_home_that_cannot_be_written(count, cache, tmp_path):
    count(HOME="/proc/self/fdinfo", XDG_CACHE_HOME="", TMPDIR=tmp_path)
    assert (tmp_path / f"tallybn-{os.geteuid()}").stat().st_mode & 0o777 == 0o700


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_another_users_programs_are_not_run(count, cache):
    for path in cache.iterdir():
        os.chown(path, OTHER_USER, OTHER_USER)
    count()
    assert {path.stat().st_uid for path in cache.iterdir()} == {0}
