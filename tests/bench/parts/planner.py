"""The planner's choice against each method forced, in ms

Times are through the C API. A method is forced wherever it can count the table, and "slow" is a
process of over 5 s.
"""

from collections.abc import Iterator
from functools import partial

from harness import Bench, Row, TooSlow, agree, median
from scorers import PUBLIC, Batch, by_api

METHODS = ("planes", "scan", "histogram", "hash")


def measure(bench: Bench, case: tuple[Batch, int]) -> Row:
    run = partial(by_api, bench, case[0])
    (planned,) = bench.in_turn(run)
    row: Row = {"planned": 1e3 * planned.seconds}
    best = planned.seconds
    for method in METHODS:
        try:
            forced = run("--method", method, limit=5)
            if forced.seconds < 3 * planned.seconds:
                forced = median([run("--method", method) for _ in range(bench.runs)])
        except TooSlow:
            row[method] = "slow"
            continue
        agree(f"the sum by {method}", forced.answer["sum"], planned.answer["sum"], 0)
        row[method] = 1e3 * forced.seconds
        best = min(best, forced.seconds)
    return row | {"planned / best": planned.seconds / best}


def rows(bench: Bench) -> Iterator[Row]:
    return bench.each(PUBLIC, measure)
