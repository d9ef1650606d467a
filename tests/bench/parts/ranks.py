"""Whole runs of tallybn-mpi, with two ranks against one, each on a core of its own"""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from harness import Bench, Fault, Row, Run, Skip, verdict
from workloads import table_path

MPIRUN = shlex.split(
    "mpirun --allow-run-as-root --map-by core --bind-to core --mca pml ob1 --mca btl self,tcp "
    "--mca btl_tcp_if_include lo --mca oob_tcp_if_include lo"
)
CASES = {
    "alarm, 40 replicates": ("alarm", "learn --bootstrap 40"),
    "hepar2-100k, 11 restarts": ("hepar2-100k", "learn --restarts 11"),
    "alarm-1m, up to 4 parents": ("alarm-1m", "parent-sets --max-parents 4"),
}
MOST_RUNS = 3


def with_ranks(bench: Bench, ranks: int, case: tuple[str, str]) -> Run:
    program = bench.build / "tallybn-mpi"
    if not program.exists():
        raise Skip("tallybn-mpi is not built")
    arguments = [*case[1].split(), str(table_path(bench, case[0])), *bench.device_flags, "--json"]
    run = bench.execute_json([*MPIRUN, "-n", ranks, program, *arguments])
    del run.answer["seconds"]
    return run


def measure(bench: Bench, case: tuple[str, str]) -> Row:
    two, one = replace(bench, runs=min(bench.runs, MOST_RUNS)).in_turn(
        partial(with_ranks, bench, 2, case), partial(with_ranks, bench, 1, case)
    )
    if one.answer != two.answer:
        raise Fault("two ranks and one give different answers")
    speed_up = one.seconds / two.seconds
    row: Row = {"one rank, s": one.seconds, "two ranks, s": two.seconds, "speed-up": speed_up}
    return row | verdict("1.8x", speed_up >= 1.8)


def rows(bench: Bench) -> Iterator[Row]:
    return bench.each(CASES, measure)
