"""The C API, filling an array, against the yardstick"""

from collections.abc import Iterator

from harness import Bench, Row, verdict
from scorers import PUBLIC, Batch, beside_yardstick, by_api, speed_up, times
from workloads import Families

CASES = PUBLIC | {
    "alarm, K = 3, listed": (Batch("alarm", Families("all", 3)), 10),
    "kdd, K = 2, listed": (Batch("kdd", Families("all", 2)), 10),
}


def measure(bench: Bench, case: tuple[Batch, int]) -> Row:
    batch, target = case
    ours, theirs = beside_yardstick(bench, batch, by_api)
    ratio = speed_up(ours, theirs)
    return times(ours, theirs) | verdict(f"{target}x", None if ratio is None else ratio >= target)


def rows(bench: Bench) -> Iterator[Row]:
    return bench.each(CASES, measure)
