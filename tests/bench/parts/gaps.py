"""Whole runs of `tallybn learn` on tables with gaps, against bnlearn's structural.em

Changes are counted from the true network's equivalence class.
"""

import gzip
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness import Bench, Row, Skip, TooSlow, verdict
from peers import available, run_peer

TABLES = {
    "child_missing": "child_missing",
    "house-votes-84": "uci/house-votes-84",
    "adult": "uci/adult.train",
}
# bnlearn needs over a minute for child_missing, which is the case that has a target.
LEAST_PEER_LIMIT = 300


def distance(bench: Bench, graph: str | Path) -> int:
    """From the true child network, one of whose names the table spells differently."""
    truth = bench.folder / "child.bif"
    text = gzip.decompress((bench.shared / "data/networks/child.bif.gz").read_bytes())
    truth.write_bytes(text.replace(b"LVHreport", b"LVHReport"))
    run = bench.execute_json([bench.build / "tallybn", "compare", truth, graph, "--json"])
    return int(run.answer["shd"])


def measure(bench: Bench, name: str) -> Row:
    table = bench.shared / f"data/tables/{TABLES[name]}.csv.gz"
    if not table.exists():
        raise Skip(f"{table} is absent")
    model = bench.folder / "gaps.json"
    ours, dropped = bench.in_turn(
        partial(bench.tallybn, "learn", table, "-o", model),
        partial(bench.tallybn, "learn", table, "--gaps=drop"),
    )
    known = name == "child_missing"
    changes = distance(bench, model) if known else None
    row: Row = {
        "rows": ours.answer["rows"],
        "complete": dropped.answer["rows"],
        "bnlearn, s": None,
        "tallybn, s": ours.seconds,
        "speed-up": None,
        "their changes": None,
        "our changes": changes,
    }
    met = None if known else ours.seconds <= 1
    # adult has measurements, which bnlearn would have to be given in bins.
    if name != "adult" and available(bench, "bnlearn", slow=known):
        patient = replace(bench, peer_limit=max(bench.peer_limit, LEAST_PEER_LIMIT))
        try:
            theirs = run_peer(patient, "bnlearn", "structural_em", table)
        except TooSlow:
            row["bnlearn, s"] = f"over {patient.peer_limit:.0f}"
        else:
            row |= {"bnlearn, s": theirs.seconds, "speed-up": theirs.seconds / ours.seconds}
            if changes is not None:
                row["their changes"] = distance(bench, theirs.answer["graph"])
                met = changes <= 2 and theirs.seconds >= 30 * ours.seconds
    return row | verdict("30x, 2 changes" if known else "1 s", met)


def rows(bench: Bench) -> Iterator[Row]:
    return bench.each({name: name for name in TABLES}, measure)
