"""No fault loses a file: a full disk, a closed pipe, a signal, or an output that is an input."""

import contextlib
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from networks import SMALL

TABLE = "A,Y\na,y\nb,n\na,n\n"
ENDLESS = ("sample", "m.bif", "--rows", 4_000_000_000)


@pytest.fixture
def folder(write, tmp_path):
    """Gives a function that checks that the folder is as it was at first."""
    files = {"m.bif": SMALL, "t.csv": TABLE, "old.csv": "old", "old.csv.gz": "old"}
    files |= {"arcs.csv": "from,to,probability\nA,Y,0.5\n", "list.csv": "A\tY\n"}
    for name, text in files.items():
        write(name, text)

    def is_untouched():
        return {path.name: path.read_text() for path in tmp_path.iterdir()} == files

    return is_untouched


@contextlib.contextmanager
def writing(tallybn, name):
    """A process that is in the middle of writing a file."""
    with tallybn.start(*ENDLESS, "-o", name) as process:
        try:
            deadline = time.monotonic() + 120
            counters = Path(f"/proc/{process.pid}/io")
            while int(re.search(r"wchar: (\d+)", counters.read_text())[1]) < 50_000:
                assert time.monotonic() < deadline and process.poll() is None
                time.sleep(0.002)
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("name", ["old.csv", "old.csv.gz", "new.csv"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_during_a_write_leaves_no_trace(tallybn, folder, name, number):
    with writing(tallybn, name) as process:
        process.send_signal(number)
        assert process.wait(60) == (130 if number == signal.SIGINT else -number)
    assert folder()


# The smaller output fits a buffer, so its write fails only as the file is closed.
@pytest.mark.parametrize("rows", [100, 4_000_000_000])
@pytest.mark.parametrize("name", ["old.csv", "old.csv.gz", "new.csv"])
def test_a_disk_that_fills_leaves_the_old_file(tallybn, folder, tmp_path, name, rows):
    command = ["prlimit", "--fsize=40", tallybn.path, *ENDLESS[:-1], str(rows), "-o", name]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (
        1,
        f"tallybn: cannot write {name}: File too large\n",
    )
    assert folder()


def test_a_closed_pipe_leaves_whole_files(tallybn, folder, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    closed = {"stdout": writer, "status": -signal.SIGPIPE}
    # Scores are printed while their file is open, and a report on a model once its file is whole.
    wide = "".join(",".join(f"{letter}{i}" for i in range(60)) + "\n" for letter in "vab")
    tallybn("score", "-", "--all", 12, "--json", "-o", "old.csv", input=wide, **closed)
    assert folder()
    tallybn("convert", "m.bif", "old.csv", "--json", **closed)
    assert (tmp_path / "old.csv").read_text() == "from,to\nA,Y\n"
    os.close(writer)


@pytest.mark.parametrize(
    "arguments",
    [
        "count t.csv A -o t.csv",
        "learn t.csv -o ./t.csv",
        "learn t.csv --start m.bif -o m.bif",
        "learn t.csv --require arcs.csv -o arcs.csv",
        "learn t.csv --forbid arcs.csv -o arcs.csv",
        "learn t.csv --arc-prior arcs.csv -o arcs.csv",
        "learn t.csv --score bd --prior-network m.bif -o m.bif",
        "fit t.csv --network m.bif -o m.bif",
        "score t.csv --families list.csv -o list.csv",
        "parent-sets t.csv --max-parents 1 --numbers t.csv",
        "predict m.bif t.csv --target Y -o t.csv",
        "convert m.bif m.bif",
    ],
)
def test_an_output_that_is_an_input_is_refused(tallybn, folder, arguments):
    assert "which is being read" in tallybn.fails(*arguments.split(), status=2)
    assert folder()


def test_an_input_is_known_under_any_name(tallybn, folder, tmp_path):
    table, other = tmp_path / "t.csv", tmp_path / "other.csv"
    for link in (os.symlink, os.link):
        link(table, other)
        assert "being read" in tallybn.fails("count", table, "A", "-o", other, status=2)
        other.unlink()
    with table.open() as source, table.open("a") as end:
        assert "being read" in tallybn.fails("count", "-", "A", "-o", table, stdin=source, status=2)
        assert "being read" in tallybn.fails("count", table, "A", stdout=end, status=2)
    assert folder()


def test_a_word_that_names_no_file_may_be_the_outputs_name(tallybn, folder, write):
    output = write("bic", "old")
    tallybn("score", "t.csv", "--all", 0, "--score", "bic", "-o", "bic")
    assert output.read_text() == tallybn("score", "t.csv", "--all", 0).stdout


@pytest.mark.parametrize("name", ["old.csv", "new.csv"])
@pytest.mark.parametrize(
    "command", ["parent-sets absent.csv --numbers", "memory absent.csv --test t.csv --predictions"]
)
def test_two_outputs_cannot_share_a_file(tallybn, folder, tmp_path, command, name):
    """The input is absent, so only a refusal that comes before any reading can name the outputs."""
    links = tmp_path / "links"
    links.mkdir()
    (links / "soft.csv").symlink_to(f"../{name}")
    (links / "up").symlink_to("..")
    others = [name, f"./{name}", tmp_path / name, "links/soft.csv", f"links/up/{name}"]
    if name == "old.csv":
        os.link(tmp_path / name, links / "hard.csv")
        others.append("links/hard.csv")
    for other in others:
        assert "another output" in tallybn.fails(*command.split(), other, "-o", name, status=2)
    for link in links.iterdir():
        link.unlink()
    links.rmdir()
    assert folder()


def test_two_outputs_may_share_a_folder_a_last_name_or_a_device(tallybn, folder, tmp_path):
    (tmp_path / "sub").mkdir()
    for numbers, sets in ("a", "b"), ("sub/c", "c"), ("/dev/null", "/dev/null"):
        tallybn("parent-sets", "t.csv", "--max-parents", 1, "--numbers", numbers, "-o", sets)
    for name in "a", "sub/c":
        assert (tmp_path / name).read_text().startswith("number,name\n")
