"""A shuffled list against a sorted one

The lines are shuffled, and so are the parents in each line.
"""

import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Bench, Row, Run, agree, compute_only
from workloads import Families, kept, list_path, table_path, write_families

CASES: dict[str, tuple[str, str | Families]] = {
    "alarm, K = 3": ("alarm", Families("all", 3)),
    "kdd, K = 2": ("kdd", Families("all", 2)),
    "link-step3": ("link-50k", "link-step3"),
    "munin-step2": ("munin-20k", "munin-step2"),
}


def shuffle(source: Path, seed: int, path: Path) -> None:
    generator = random.Random(seed)
    lines = (line.split("\t") for line in source.read_text().splitlines())
    families = [[child, *generator.sample(parents, len(parents))] for child, *parents in lines]
    generator.shuffle(families)
    write_families(families, path)


def measure(bench: Bench, case: tuple[str, str | Families]) -> Row:
    table = table_path(bench, case[0])
    in_order = list_path(bench, table, case[1])
    mixed = kept(bench, f"shuffled-{in_order.name}", partial(shuffle, in_order, bench.seed))

    def score(path: Path) -> Run:
        return compute_only(
            bench.tallybn("score", table, "--families", path, "--score", "bdeu", "--sum")
        )

    first, second = bench.in_turn(partial(score, in_order), partial(score, mixed))
    agree("the sum", first.answer["sum"], second.answer["sum"], 0)
    return {
        "sorted, ms": 1e3 * first.seconds,
        "shuffled, ms": 1e3 * second.seconds,
        "ratio": second.seconds / first.seconds,
    }


def rows(bench: Bench) -> Iterator[Row]:
    return bench.each(CASES, measure)
