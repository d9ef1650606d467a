"""Whole runs of `tallybn score --all` that print every score

The table has 80 binary columns, and the output goes to /dev/null.
"""

from collections.abc import Iterator
from functools import partial

from harness import Argument, Bench, Row
from workloads import Table, table_path

CASES = {"text": (), "JSON": ("--json",)}


def measure(bench: Bench, flags: tuple[str, ...]) -> Row:
    arguments: tuple[Argument, ...] = ("score", table_path(bench, Table(2000, 80, 2)), "--all", "3")
    command = [bench.build / "tallybn", *arguments, *flags, *bench.device_flags]
    printed, summed = bench.in_turn(
        partial(bench.execute, command, keep_output=False),
        partial(bench.tallybn, *arguments, "--sum"),
    )
    return {
        "families": summed.answer["families"],
        "printing, s": printed.seconds,
        "with --sum, s": summed.seconds,
        "peak, MB": round(printed.peak_mb),
    }


def rows(bench: Bench) -> Iterator[Row]:
    return bench.each(CASES, measure)
