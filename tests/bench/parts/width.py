"""Tables that resemble none of the public ones"""

from collections.abc import Iterator

from harness import Bench, Row, verdict
from scorers import Batch, beside_yardstick, by_api, by_command, memory, times
from workloads import Families, Table

SHORT = Table(100, 40, 3)
LONG = Table(10_000_000, 10, 3)
WIDE = Table(2_000, 5_000, 3)
MANY_STATES = Table(100_000, 20, 100)
WHOLE = Table(50_000, 30, 3, weights="whole")
FRACTIONAL = Table(50_000, 30, 3, weights="fractional")

CASES = {
    "100 rows, K = 3": Batch(SHORT, 3),
    "100 rows, random 6": Batch(SHORT, Families("random", 6, 50_000)),
    "10M rows, K = 3": Batch(LONG, 3),
    "10M rows, random 6": Batch(LONG, Families("random", 6, 50)),
    "5,000 columns, K = 1": Batch(WIDE, 1),
    "5,000 columns, step 3": Batch(WIDE, Families("step", 3, 10)),
    "5,000 columns, random 3": Batch(WIDE, Families("random", 3, 20_000)),
    "100 states, K = 1": Batch(MANY_STATES, 1),
    "100 states, K = 2": Batch(MANY_STATES, 2),
    "100 states, random 4": Batch(MANY_STATES, Families("random", 4, 200)),
    "whole weights, K = 3": Batch(WHOLE, 3),
    "whole weights, step 4": Batch(WHOLE, Families("step", 4, 200)),
    "fractions, K = 3": Batch(FRACTIONAL, 3),
    "fractions, step 4": Batch(FRACTIONAL, Families("step", 4, 200)),
    "fractions, random 6": Batch(FRACTIONAL, Families("random", 6, 2_000)),
}


def measure(bench: Bench, batch: Batch) -> Row:
    ours, theirs = beside_yardstick(bench, batch, by_command)
    if not theirs or batch.table is FRACTIONAL:
        by_api(bench, batch)  # nothing has checked the sum, and this asks the oracle
    met = ours.seconds <= max(theirs.seconds, 0.01) if theirs else None
    return times(ours, theirs) | verdict("1x", met) | memory(bench, batch.table, ours)


def rows(bench: Bench) -> Iterator[Row]:
    return bench.each(CASES, measure)
