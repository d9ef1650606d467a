"""The default search against bnlearn, the true graph and our other searches

The last three columns are how many nats our other searches end below the default.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from harness import Bench, Fault, Row, Run, verdict
from parts.jobs import LARGE, MIDDLING, SMALL, rescore
from peers import available, learn_once
from workloads import column_names, table_path

WIDE = ("bbc", "link-50k", "munin-20k")  # which bnlearn does not finish


def by_bnlearn(bench: Bench, name: str, search: str) -> Run | None:
    if name in WIDE or not available(bench, "bnlearn", slow=name not in SMALL):
        return None
    return learn_once(bench, "bnlearn", table_path(bench, name), search)


def parents_of(names: Sequence[str], arcs: Iterable[Sequence[str]]) -> list[list[int]]:
    """Each node's parents, by number. An arc with another name at either end is left out."""
    numbers = {name: i for i, name in enumerate(names)}
    parents: list[list[int]] = [[] for _ in names]
    for parent, child in arcs:
        if parent in numbers and child in numbers:
            parents[numbers[child]].append(numbers[parent])
    return parents


def true_parents(bench: Bench, name: str) -> list[list[int]]:
    """A sampled table is named after its network and its rows, and lacks its constant columns."""
    names = column_names(table_path(bench, name))
    network = bench.shared / f"data/networks/{name.split('-')[0]}.bif.gz"
    command = [bench.build / "tallybn", "convert", network, "-", "--format=arcs"]
    lines = bench.execute([str(word) for word in command]).answer["output"].splitlines()[1:]
    return parents_of(names, (line.split(",") for line in lines))


def true_score(bench: Bench, name: str) -> float | None:
    if "-" not in name:
        return None
    return rescore(bench, table_path(bench, name), true_parents(bench, name))


def measure(bench: Bench, name: str) -> Row:
    learn = partial(bench.tallybn, "learn", table_path(bench, name))
    ours = learn() if name in WIDE else bench.in_turn(learn)[0]
    bench.learned["tallybn", table_path(bench, name), "default"] = ours
    score = ours.answer["score"]
    climb, tabu = (by_bnlearn(bench, name, search) for search in ("hc", "tabu"))
    row: Row = {"bnlearn hc, s": climb.seconds if climb else None, "tallybn, s": ours.seconds}
    if name in WIDE:
        row |= verdict("60 s", ours.seconds <= 60)
    elif name in SMALL:
        row |= verdict("none", None)
    else:
        row |= verdict("5x", climb.seconds >= 5 * ours.seconds if climb else None)
    row["BIC"] = round(score)
    rivals = {
        "bnlearn tabu": tabu.answer["score"] if tabu else None,
        "true": true_score(bench, name),
    }
    for title, rival in rivals.items():
        if rival is not None and score < rival - 0.01:
            raise Fault(f"{score} is below the {title} graph's {rival}")
        row[f"above {title}"] = None if rival is None else round(score - rival)
    for search in ("hc", "tabu", "anneal"):
        row[search] = round(score - learn("--search", search).answer["score"])
    return row


def rows(bench: Bench) -> Iterator[Row]:
    return bench.each({name: name for name in (*SMALL, *MIDDLING, *LARGE, *WIDE)}, measure)
