"""Small and large batches through the C API

Times are of one call. The yardstick takes the whole list at once, and is charged for its share.
"""

import math
from collections.abc import Iterator

from harness import Bench, Row, verdict
from scorers import Batch, beside_yardstick, by_api, speed_up
from workloads import Families, Table

TABLE = Table(50_000, 203, 3)
LISTS = {"random": Families("random", 3, 20_000), "step": Families("step", 3, 100)}
CASES = {
    f"{name}, {size:,} a call": (Batch(TABLE, families), size)
    for name, families in LISTS.items()
    for size in (1, 100, 10_000)
}


def measure(bench: Bench, case: tuple[Batch, int]) -> Row:
    batch, size = case
    ours, theirs = beside_yardstick(
        bench, batch, lambda bench, batch: by_api(bench, batch, "--batch", size)
    )
    calls = math.ceil(ours.answer["families"] / size)
    met = ours.seconds <= max(theirs.seconds, 0.01 * calls) if theirs else None
    return {
        "yardstick, ms": 1e3 * theirs.seconds / calls if theirs else None,
        "tallybn, ms": 1e3 * ours.seconds / calls,
        "speed-up": speed_up(ours, theirs),
    } | verdict("1x past 10 ms", met)


def rows(bench: Bench) -> Iterator[Row]:
    return bench.each(CASES, measure)
