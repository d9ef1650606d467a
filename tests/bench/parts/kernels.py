"""Each kernel's share of the machine's ceiling"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from math import comb

from harness import Bench, Row, Run, Skip, agree
from scorers import Batch, by_api, by_command
from workloads import Families, Table


@dataclass(frozen=True)
class Kernel:
    method: str
    batch: Batch
    ceiling: str
    work: float  # the least that the method can do, in the ceiling's units


ROWS = 100_000
UNITS = {"popcount": "bits", "read": "bytes", "increment": "increments"}
SCANNED_BYTES = ROWS * 512 * 2 // 8


def uniform(columns: int, states: int) -> Table:
    """Its rows do not repeat and its small tables have no empty cell, so no work can be skipped."""
    return Table(ROWS, columns, states, dependent=False)


KERNELS = (
    # One state of each column is left out, so a set of k ternary columns has 2^k cells to count.
    Kernel(
        "planes",
        Batch(uniform(32, 3), 3),
        "popcount",
        ROWS * sum(comb(32, size) * 2**size for size in range(1, 5)),
    ),
    # Each parent set reads two bits a column of every row outside one of its 9 groups.
    Kernel(
        "scan",
        Batch(uniform(512, 3), Families("children", 2, 100)),
        "read",
        100 * SCANNED_BYTES * 8 / 9,
    ),
    Kernel(
        "histogram", Batch(uniform(60, 6), Families("random", 3, 2000)), "increment", ROWS * 2000
    ),
    Kernel("hash", Batch(uniform(60, 20), Families("random", 5, 200)), "increment", ROWS * 200),
)


def measure(bench: Bench, kernel: Kernel) -> Row:
    if bench.device["type"] != "cpu":
        raise Skip("these ceilings are the CPU's, and ci/pack measures a GPU's")
    planned = by_command(bench, kernel.batch)

    def ceiling() -> Run:
        """The time that the work would take at the ceiling."""
        rates = bench.execute_json([bench.build / "tests/bench/bench_ceilings", SCANNED_BYTES])
        return Run(kernel.work / rates.answer[kernel.ceiling], 0, {})

    forced = partial(by_api, bench, kernel.batch, "--method", kernel.method)
    ours, best = bench.in_turn(forced, ceiling)
    agree("the sum", ours.answer["sum"], planned.answer["sum"], 0)
    return {
        "work": f"{kernel.work:.2g} {UNITS[kernel.ceiling]}",
        "tallybn, ms": 1e3 * ours.seconds,
        "a second": f"{kernel.work / ours.seconds:.2g}",
        "ceiling": f"{kernel.work / best.seconds:.2g}",
        "share": f"{best.seconds / ours.seconds:.0%}",
    }


def rows(bench: Bench) -> Iterator[Row]:
    return bench.each({kernel.method: kernel for kernel in KERNELS}, measure)
