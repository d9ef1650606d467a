"""`tallybn score` against the yardstick"""

from collections.abc import Iterator

from harness import Bench, Row, verdict
from scorers import PUBLIC, Batch, beside_yardstick, by_command, memory, speed_up, times

PLOT = "Scoring, against the yardstick"


def measure(bench: Bench, case: tuple[Batch, int]) -> Row:
    batch, target = case
    ours, theirs = beside_yardstick(bench, batch, by_command)
    ratio = speed_up(ours, theirs)
    met = None if ratio is None else ratio >= target
    return times(ours, theirs) | verdict(f"{target}x", met) | memory(bench, batch.table, ours)


def rows(bench: Bench) -> Iterator[Row]:
    return bench.each(PUBLIC, measure)
