"""Score against time for each search, beside bnlearn's"""

from collections.abc import Iterator
from functools import partial
from itertools import groupby, product

from harness import Bench, Row, Run, Skip
from peers import available, learn_once
from report import Line, format_cell, new_figure, save_figure
from workloads import table_path

TABLES = ("alarm", "baudio", "barley-100k", "hepar2-100k")
EFFORTS = (1 / 16, 1 / 4, 1, 4)
STYLES = {
    "order": ("#1b6ca8", "o-"),
    "tabu": ("#1b9e77", "o-"),
    "anneal": ("#7570b3", "o-"),
    "hc": ("black", "s"),
    "bnlearn hc": ("#d95f02", "s"),
    "bnlearn tabu": ("#d95f02", "^"),
}


def search_runs(bench: Bench, name: str, search: str) -> list[Run]:
    table = table_path(bench, name)
    if search.startswith("bnlearn"):
        if not available(bench, "bnlearn", slow=name != "alarm"):
            raise Skip("bnlearn is absent or left out")
        if run := learn_once(bench, "bnlearn", table, search.split()[1]):
            return [run]
        raise Skip("bnlearn is too slow")
    learn = partial(bench.tallybn, "learn", table, "--search", search)
    if search == "hc":
        return bench.in_turn(learn)
    learn(f"--effort={EFFORTS[0]}")  # builds the kernels
    return [learn(f"--effort={effort}") for effort in EFFORTS]


def measure(bench: Bench, case: tuple[str, str]) -> Row:
    runs = search_runs(bench, *case)
    return {
        "seconds": " / ".join(format_cell(run.seconds) for run in runs),
        "BIC": " / ".join(format_cell(round(run.answer["score"])) for run in runs),
    }


def rows(bench: Bench) -> Iterator[Row]:
    return bench.each({", ".join(case): case for case in product(TABLES, STYLES)}, measure)


def numbers(cell: str) -> list[float]:
    return [float(number.replace(",", "")) for number in cell.split(" / ")]


def draw(results: list[Line]) -> None:
    """One panel for each table."""
    from matplotlib.ticker import LogLocator

    by_table = groupby(results, lambda row: row["case"].split(", ")[0])
    tables = {name: list(lines) for name, lines in by_table}
    figure = new_figure(2.6 * max(len(tables), 3), 3.3)
    for panel, (name, lines) in enumerate(tables.items(), 1):
        axes = figure.add_subplot(1, len(tables), panel, xscale="log", title=name, xlabel="seconds")
        best = max(max(numbers(line["BIC"])) for line in lines)
        for line in lines:
            search = line["case"].split(", ")[1]
            colour, marks = STYLES[search]
            gaps = [best - score for score in numbers(line["BIC"])]
            axes.plot(numbers(line["seconds"]), gaps, marks, color=colour, label=search, ms=4)
        axes.set_yscale("symlog", linthresh=1)
        axes.set_ylim(3 * max(1, best - min(min(numbers(line["BIC"])) for line in lines)), -0.3)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.spines[["top", "right"]].set_visible(False)
        if panel == 1:
            axes.set_ylabel("nats below the best graph found")
            figure.legend(loc="outside lower center", ncols=len(STYLES), frameon=False)
    save_figure(figure, "searches")
