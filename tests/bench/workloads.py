"""Workloads: the public ones of ../shared/bench, and tables and lists of our own making.

Each is written on first use into the benchmark's folder, and kept there.
"""

import random
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from harness import Bench, Skip

WEIGHT_COLUMN = "weight"


@dataclass(frozen=True)
class Table:
    """A table of our own making."""

    rows: int
    columns: int
    states: int
    # Skewed states, and columns that follow earlier ones. Otherwise all is uniform and independent.
    dependent: bool = True
    # A last column of weights: 1 to 3, or fractions. "repeated" is what "whole" stands for.
    weights: Literal["none", "whole", "repeated", "fractional"] = "none"
    missing: float = 0  # the share of cells that are gaps


@dataclass(frozen=True)
class Families:
    """A list of our own making.

    "all" is every family of at most `parents` parents; "random" is `count` unrelated families;
    "step" extends each of `count` families by every other column, as a search step does; and
    "children" gives each of `count` parent sets every other column as its child.
    """

    shape: Literal["all", "random", "step", "children"]
    parents: int
    count: int = 0


def kept(bench: Bench, name: str, write: Callable[[Path], object]) -> Path:
    """The workload file of this name, which `write` makes if it is not there yet."""
    path = bench.folder / f"seed-{bench.seed}" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        write(partial)
        partial.rename(path)
    return path


def public(bench: Bench, name: str) -> Path:
    """A table or list that ../shared/bench/workloads.py makes, such as "alarm.csv"."""
    path = bench.folder / f"seed-{bench.seed}" / name
    script = bench.shared / "bench/workloads.py"
    if not path.exists():
        if not script.exists():
            raise Skip(f"{script} is absent")
        command = [sys.executable, str(script), str(path.parent), path.stem, f"--seed={bench.seed}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return path


def draw_codes(table: Table, generator: np.random.Generator) -> NDArray[np.uint8]:
    codes = np.empty((table.columns, table.rows), np.uint8)
    for column in range(table.columns):
        chances = generator.dirichlet([2.0] * table.states) if table.dependent else None
        codes[column] = generator.choice(table.states, table.rows, p=chances)
        if table.dependent and column >= 2:
            first, second = generator.choice(column, 2, replace=False)
            rule = generator.choice(table.states, (table.states, table.states), p=chances)
            follows = generator.random(table.rows) < 0.6
            codes[column] = np.where(follows, rule[codes[first], codes[second]], codes[column])
    return codes.T


def write_table(table: Table, seed: int, path: Path) -> None:
    generator = np.random.default_rng(seed)
    codes = draw_codes(table, generator)
    whole = generator.integers(1, 4, table.rows)
    if table.weights == "repeated":
        codes = codes.repeat(whole, axis=0)

    # Labels have one width, so that the text is an array of bytes.
    labels = [f"{chr(97 + i % 26)}{i // 26 if table.states > 26 else ''}," for i in range(256)]
    text = np.array(labels, "S")[np.ascontiguousarray(codes)].view(np.uint8)
    if table.missing:
        text[:, ::2][generator.random(codes.shape) < table.missing] = ord("?")
    names = [f"v{column}" for column in range(table.columns)]
    if table.weights in ("whole", "fractional"):
        weights = (
            np.char.mod("%d,", whole)
            if table.weights == "whole"
            else np.char.mod("%.4f,", generator.uniform(0.2, 5, table.rows))
        )
        text = np.hstack([text, weights.astype("S").view(np.uint8).reshape(table.rows, -1)])
        names.append(WEIGHT_COLUMN)
    text[:, -1] = ord("\n")
    with path.open("wb") as file:
        file.write(",".join(names).encode() + b"\n")
        file.write(text.data)


def table_path(bench: Bench, table: str | Table) -> Path:
    """The file of one of our tables, or of a public one by its name."""
    if isinstance(table, str):
        return public(bench, f"{table}.csv")
    name = "-".join(map(str, vars(table).values()))
    return kept(bench, f"{name}.csv", lambda path: write_table(table, bench.seed, path))


@cache
def column_names(table: Path) -> list[str]:
    with table.open() as file:
        return [name for name in file.readline().strip().split(",") if name != WEIGHT_COLUMN]


def draw_families(families: Families, names: list[str], seed: int) -> Iterator[Sequence[str]]:
    if families.shape == "all":
        for size in range(families.parents + 1):
            for parents in combinations(names, size):
                yield from ((child, *parents) for child in names if child not in parents)
    generator = random.Random(seed)
    for _ in range(families.count):
        drawn = generator.sample(names, families.parents + 1)
        base = drawn[:-1]
        if families.shape == "random":
            yield drawn
        elif families.shape == "step":
            yield from ((*base, other) for other in names if other not in base)
        else:
            yield from ((other, *base) for other in names if other not in base)


def write_families(families: Iterable[Sequence[str]], path: Path) -> None:
    with path.open("w") as file:
        file.writelines("\t".join(family) + "\n" for family in families)


def list_path(bench: Bench, table: Path, families: str | Families) -> Path:
    """The file of one of our lists, or of a public one by its name."""
    if isinstance(families, str):
        return public(bench, f"{families}.families")
    name = "-".join(map(str, (table.stem, *vars(families).values())))
    drawn = draw_families(families, column_names(table), bench.seed)
    return kept(bench, f"{name}.families", lambda path: write_families(drawn, path))
