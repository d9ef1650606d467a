"""What docs/benchmark.md shows of each part's table. A case that misses its target always shows."""

import re
from dataclasses import dataclass

from parts import scores
from report import MISSED, Line, read_table, write_table

OTHERS = "others"  # the table that many parts share


@dataclass(frozen=True)
class Excerpt:
    columns: str  # titles between bars, besides the case and the target
    cases: str = ""  # a regular expression
    shared: bool = False  # in OTHERS, where the two columns are the peer's time and ours


EXCERPTS = {
    "jobs": Excerpt("bnlearn, s|pyAgrum, s|tallybn, s|speed-up|above bnlearn"),
    "searches": Excerpt("tallybn, s|above bnlearn tabu|above true"),
    "optima": Excerpt("tallybn, s|bnlearn tabu, s", "^alarm"),
    "truth": Excerpt("true arcs|default|bnlearn tabu"),
    "scoring": Excerpt("families|yardstick, ms|tallybn, ms|speed-up|peak, MB"),
    "api": Excerpt("speed-up", "listed"),
    "scores": Excerpt("|".join(scores.BATCHES), "^bds$"),
    "width": Excerpt("tallybn, ms|speed-up"),
    "kernels": Excerpt("a second|ceiling|share"),
    "growth": Excerpt("job grows|command, CPU ms|peak, MB"),
    "first_run": Excerpt("first, s|second, s", "alarm"),
    "python": Excerpt("Python, ms|ratio", "categories|pgmpy"),
    "answers": Excerpt("log-loss|AUC|whole run, s", "default"),
    "dream4": Excerpt("mean AUROC|mean precision"),
    "mnist": Excerpt("nats an image|fit, s", "independent|K = 100, alpha = 0.5"),
    "batches": Excerpt("yardstick, ms|tallybn, ms", "random, 1 ", shared=True),
    "bootstrap": Excerpt("bnlearn, s|tallybn, s", "insurance", shared=True),
    "dynamic": Excerpt("bnlearn, s|tallybn, s", "^[15]0 ", shared=True),
    "gaps": Excerpt("bnlearn, s|tallybn, s", "child|house", shared=True),
    "memory": Excerpt("scikit-learn, ms|tallybn, ms", "3 states", shared=True),
    "models": Excerpt("peer, ms|tallybn, ms", "fit|sample", shared=True),
    "parent_sets": Excerpt("yardstick, ms|tallybn, ms", shared=True),
    "ranks": Excerpt("one rank, s|two ranks, s", "alarm-1m", shared=True),
}


def target_cell(line: Line) -> Line:
    """The target and its verdict in one cell, which also tells of memory past the allowance."""
    if "target" not in line:
        return {}
    note = {"yes": "", "NO": f" {MISSED}", "-": " (unchecked)"}[line["met"]]
    cell = "-" if line["target"] in ("none", "-") else line["target"] + note
    if allowed := line.get("allowed, MB"):
        peak, most = (int(text.replace(",", "")) for text in (line["peak, MB"], allowed))
        cell += f"; {allowed} MB {MISSED}" if peak > most else ""
    return {"target": cell}


def with_unit(line: Line, title: str) -> str:
    return "-" if line[title] == "-" else f"{line[title]} {title.rpartition(', ')[2]}"


def show(part: str, lines: list[Line]) -> None:
    """Replaces this part's figures in the page, and no other's."""
    excerpt = EXCERPTS[part]
    titles = excerpt.columns.split("|")
    shown = []
    for line in lines:
        cells = {title: line[title] for title in titles}
        if excerpt.shared:
            peer, ours = (with_unit(line, title) for title in titles)
            cells = {"part": part, "peer": peer, "tallybn": ours, "speed-up": line["speed-up"]}
        cells = {"case": line["case"]} | cells | target_cell(line)
        if re.search(excerpt.cases, line["case"]) or MISSED in cells.get("target", ""):
            shown.append(cells)
    if excerpt.shared:
        shown += [line for line in read_table(OTHERS) if line["part"] != part]
        shown.sort(key=lambda line: line["part"])
    write_table(OTHERS if excerpt.shared else part, shown)
