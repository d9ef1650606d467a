"""Pruned and written parent sets against the yardstick's scoring"""

from collections.abc import Iterator
from functools import partial

from harness import Bench, Row, Skip, verdict
from scorers import Batch, build_yardstick, by_yardstick, times
from workloads import table_path


def measure(bench: Bench, name: str) -> Row:
    program = build_yardstick(bench.shared, bench.folder)
    if not program:
        raise Skip("the yardstick is absent")
    flags = ["--max-parents=3", "--score=bdeu", f"--output={bench.folder / 'sets.jkl'}"]
    ours, theirs = bench.in_turn(
        partial(bench.tallybn, "parent-sets", table_path(bench, name), *flags),
        partial(by_yardstick, bench, Batch(name, 3), program),
    )
    row = {"sets kept": ours.answer["sets"]} | times(ours, theirs)
    return row | verdict("5x", theirs.seconds >= 5 * ours.seconds)


def rows(bench: Bench) -> Iterator[Row]:
    return bench.each({"hailfinder": "hailfinder"}, measure)
