"""How far the learned graphs are from the true ones

Past the first two tables, bnlearn's graphs are those that `jobs` and `searches` found earlier in
the same run.
"""

from collections.abc import Iterator

from harness import Bench, Row
from parts.searches import parents_of, true_parents
from peers import available, learn_once
from workloads import column_names, table_path

QUICK = ("barley-100k", "hepar2-100k")  # for bnlearn
SAMPLED = (*QUICK, "alarm-1m", "andes-50k", "pigs-20k", "link-50k", "munin-20k")


def distance(bench: Bench, *graphs: list[list[int]]) -> int:
    """Between the equivalence classes of two graphs, each given as its nodes' parents."""
    paths = [bench.folder / name for name in ("first.graph", "second.graph")]
    for path, graph in zip(paths, graphs, strict=True):
        families = (f"v{node}|" + ":".join(f"v{i}" for i in of) for node, of in enumerate(graph))
        path.write_text("".join(f"[{family.rstrip('|')}]" for family in families))
    answer = bench.execute_json([bench.build / "tallybn", "compare", *paths, "--json"]).answer
    return int(answer["shd"])


def measure(bench: Bench, name: str) -> Row:
    table, truth = table_path(bench, name), true_parents(bench, name)
    row: Row = {"true arcs": sum(map(len, truth))}
    for title, flags in {"default": [], "hc": ["--search=hc"]}.items():
        ours = bench.learned.get(("tallybn", table, title)) or bench.tallybn("learn", table, *flags)
        row[title] = distance(bench, truth, parents_of(column_names(table), ours.answer["arcs"]))
    wanted = name in QUICK and available(bench, "bnlearn", slow=True)
    for search in ("hc", "tabu"):
        known = ("bnlearn", table, search) in bench.learned
        run = learn_once(bench, "bnlearn", table, search) if wanted or known else None
        row[f"bnlearn {search}"] = distance(bench, truth, run.answer["parents"]) if run else None
    return row


def rows(bench: Bench) -> Iterator[Row]:
    return bench.each({name: name for name in SAMPLED}, measure)
