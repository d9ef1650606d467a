"""The first run on a machine, which builds the kernels"""

import tempfile
from collections.abc import Iterator

from harness import Argument, Bench, Row, Run, agree, median, verdict
from workloads import Table, table_path

CASES: dict[str, tuple[str, str | Table, tuple[str, ...]]] = {
    "learn, alarm": ("learn", "alarm", ("--search", "hc")),
    "learn, barley-100k": ("learn", "barley-100k", ("--search", "hc")),
    "learn, 1,000 rows": ("learn", Table(1000, 10, 3), ()),
    "score, 100 states": ("score", Table(5000, 8, 100), ("--all", "3", "--sum")),
}
CACHES = ("TALLYBN_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH", "XDG_CACHE_HOME")


def measure(bench: Bench, case: tuple[str, str | Table, tuple[str, ...]]) -> Row:
    command, table, flags = case
    arguments: tuple[Argument, ...] = (command, table_path(bench, table), *flags)
    cold: list[Run] = []
    warm: list[Run] = []
    for _ in range(min(bench.runs, 3)):
        with tempfile.TemporaryDirectory() as folder:
            for runs in (cold, warm):
                runs.append(bench.tallybn(*arguments, env=dict.fromkeys(CACHES, folder)))
    first, second = median(cold), median(warm)
    field = "score" if command == "learn" else "sum"
    agree("the score", first.answer[field], second.answer[field], 0)
    row: Row = {"first, s": first.seconds, "second, s": second.seconds}
    return row | verdict("5 s", first.seconds <= 5) | {"peak, MB": round(first.peak_mb)}


def rows(bench: Bench) -> Iterator[Row]:
    return bench.each(CASES, measure)
