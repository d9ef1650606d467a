"""Past each limit of docs/limits.md, the refusal is clear, and takes little time and memory."""

import os
import resource

import pytest
from conftest import ROOT, Program

MOST_SECONDS, MOST_MEGABYTES = 60, 1500  # of CPU time, and resident; both allow for sanitizers


def wide(columns, rows, states=2):
    lines = [[f"c{i}" for i in range(columns)]]
    lines += [[f"s{(row + row * i // 3) % states}" for i in range(columns)] for row in range(rows)]
    return "".join(",".join(line) + "\n" for line in lines)


def chain(states):
    return "t,x\n" + "".join(f"{t},s{t % states}\n" for t in range(20 * states))


FILES = {
    "heavy.csv": lambda: "a,n\nx,4294967295\ny,1\n",
    "columns.csv": lambda: wide(2**20 + 1, 1),
    "field.csv": lambda: "a,b\nx," + "y" * (65 << 20) + "\n",
    "wide29.csv": lambda: wide(29, 8),
    "wide3000.csv": lambda: wide(3000, 4),
    "wide20001.csv": lambda: wide(20001, 4),
    "decimal.csv": lambda: wide(1200, 12, states=11),
    "one.families": lambda: "\t".join(f"c{i}" for i in range(1200)) + "\n",
    "long.families": lambda: "c0\t" * (6 << 20),
    "star.csv": lambda: "from,to\n" + "".join(f"c{i},c0\n" for i in range(1, 29)),
    "series.csv": lambda: chain(3),
    "labels.csv": lambda: chain(256),
    "steps.csv": lambda: "t,x\n" + "".join(f"{t},s{t % 3}\n" for t in range(30000)),
    "diary.json": (ROOT / "docs/example/diary.json").read_text,
    "commute.bif": (ROOT / "docs/example/commute.bif").read_text,
    "commute.csv": (ROOT / "docs/example/commute.csv").read_text,
}

CASES = [
    ("count heavy.csv a --counts n", "2^32"),
    ("count columns.csv c0", "1048576"),
    ("count field.csv a", "64 MiB"),
    ("count /dev/zero a", "NUL"),
    ("count commute.csv late --bins 1001", "1000"),
    ("score decimal.csv --families one.families", "1e300"),
    ("score wide29.csv --families long.families", "16 MiB"),
    ("score wide3000.csv --all 5", "1e15"),
    ("parent-sets wide3000.csv --max-parents 4 --score k2 -o out.jkl", "too many parent sets"),
    ("learn wide20001.csv", "20000"),
    ("learn wide29.csv --search exact", "28"),
    ("learn commute.csv --restarts 1000001", "1000000"),
    ("learn steps.csv --time t --lags 25000", "20000"),
    ("learn series.csv --time t --lags 4000000000", "lags"),
    ("info wide3000.csv -o out.svg", "2000"),
    ("fit wide29.csv --network star.csv -o out.bif", "16777216"),
    ("convert diary.json out.bif --slices 4000000000", "1048576"),
    ("evidence commute.bif commute.csv --samples 1000000 --repeats 1001", "10^9"),
    ("fit commute.csv --network [h][late|h] --hidden h=4097", "4096"),
    ("memory labels.csv --time t --target x", "255"),
    ("memory steps.csv --time t --target x --lags 3000", "4096"),
]


@pytest.mark.parametrize(("command", "words"), CASES)
def test_a_refusal_is_quick_and_clear(tmp_path, command, words):
    for name in FILES.keys() & command.split():
        (tmp_path / name).write_text(FILES[name]())
    with Program(tmp_path).start(*command.split()) as process:
        resource.prlimit(process.pid, resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
        message = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (1, 2), message
    assert words in message.replace(",", "")
    assert usage.ru_maxrss < MOST_MEGABYTES * 1024
    assert not list(tmp_path.glob("out*"))
