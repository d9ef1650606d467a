"""Results as Markdown tables, and the page of the docs that holds them."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from harness import ROOT, Row

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAGE = ROOT / "docs/benchmark.md"
CASE_WIDTH, CELL_WIDTH = 24, 10
MISSED = "**missed**"

Line = dict[str, str]  # a row, with its cells as text


def format_cell(value: str | int | float | None) -> str:
    if isinstance(value, float) and value > 0:
        return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}"
    if isinstance(value, int | float):
        return f"{value:,}"
    return "-" if value is None else value


def format_line(titles: Iterable[str], cells: Iterable[str]) -> str:
    """Widths follow from the titles alone, so that a line can be shown as soon as it is known."""
    first, *others = cells
    widths = [max(len(title), CELL_WIDTH) for title in titles][1:]
    aligned = (cell.rjust(width) for cell, width in zip(others, widths, strict=True))
    return f"| {' | '.join([first.ljust(CASE_WIDTH), *aligned])} |"


def format_head(titles: Collection[str]) -> str:
    rule = ["---", *["--:"] * (len(titles) - 1)]
    return f"{format_line(titles, titles)}\n{format_line(titles, rule)}"


def as_text(row: Row) -> Line:
    return {title: format_cell(value) for title, value in row.items()}


def format_row(line: Line) -> str:
    return format_line(line, line.values())


def replace_section(name: str, text: str) -> None:
    """Puts `text` between the page's marks for `name`."""
    page = PAGE.read_text()
    start, end = f"<!-- {name} -->\n", f"<!-- /{name} -->\n"
    before, after = page[: page.index(start)], page[page.index(end) :]
    PAGE.write_text(f"{before}{start}{text}\n{after}")


def write_table(name: str, lines: Sequence[Line]) -> None:
    text = "\n".join([*map(format_head, lines[:1]), *map(format_row, lines)])
    replace_section(name, re.sub(" +", " ", text))


def read_table(name: str) -> list[Line]:
    """A table as it stands in the page."""
    found = re.search(f"<!-- {name} -->\n(.*)<!-- /{name} -->", PAGE.read_text(), re.DOTALL)
    lines = [line[2:-2].split(" | ") for line in found[1].splitlines()] if found else []
    return [dict(zip(lines[0], line, strict=True)) for line in lines[2:]]


def new_figure(width: float, height: float) -> "Figure":
    import matplotlib  # slow to load, and needed for the docs alone
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    return Figure(figsize=(width, height), layout="constrained")


def save_figure(figure: "Figure", name: str) -> None:
    figure.savefig(PAGE.with_name(f"{name}.svg"), metadata={"Date": None, "Creator": None})


def write_plot(titles: Mapping[str, str]) -> None:
    """Draws the speed-ups and targets of the page's tables, one panel for each part in `titles`."""
    tables = {
        title: rows
        for name, title in titles.items()
        if (rows := [row for row in read_table(name) if row["speed-up"] != "-"])
    }
    if not tables:
        return
    figure = new_figure(4.8 * len(tables), 3.8)
    for panel, (title, rows) in enumerate(tables.items(), 1):
        axes = figure.add_subplot(1, len(tables), panel, xscale="log", title=title)
        ratios = [float(re.sub(r"[^\d.]", "", row["speed-up"])) for row in rows]
        colours = ["#d95f02" if MISSED in row["target"] else "#1b6ca8" for row in rows]
        lengths = [ratio - 1 for ratio in ratios]
        axes.barh([row["case"] for row in rows], lengths, 0.65, left=1, color=colours)
        for place, (row, ratio) in enumerate(zip(rows, ratios, strict=True)):
            target = float(found[1]) if (found := re.match(r"([\d.]+)x", row["target"])) else 1
            if target > 1:
                axes.vlines(target, place - 0.45, place + 0.45, color="black")
            axes.text(1.1 * max(ratio, target), place, f"{row['speed-up']}x", va="center")
        axes.set_xlim(min(1, *ratios), 4 * max(10, *ratios))
        axes.set_xlabel("times faster; a black mark is the target")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    save_figure(figure, "benchmark")
