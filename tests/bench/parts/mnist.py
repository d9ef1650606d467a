"""MNIST under 25 hidden bits, fitted by the Renyi bound"""

import gzip
import json
import statistics
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path

import gradients
from harness import Bench, Fault, Row, Run, Skip, verdict
from report import Line, new_figure, save_figure
from workloads import kept

IMAGES, EPOCHS, BATCH = 4000, 30, 128
ALPHAS = (0, 0.5, 0.75, 0.9)
FITTED_SAMPLES, ALL_SAMPLES = (10, 100), (10, 100, 1000)
TARGET, MOST_SECONDS = -141, 60
HIDDEN = [f"h{row}_{column}" for row, column in product(range(5), repeat=2)]
COLOURS = ("#1b6ca8", "#1b9e77", "#7570b3", "#d95f02")


def images(bench: Bench, name: str, count: int) -> Path:
    source = bench.shared / f"data/images/mnist_binary.{name}.csv.gz"
    if not source.exists():
        raise Skip(f"{source} is absent")

    def write(path: Path) -> None:
        with gzip.open(source, "rt") as lines:
            path.write_text("".join(line.partition(",")[2] for line in islice(lines, count + 1)))

    return kept(bench, f"mnist-{name}-{count}.csv", write)


def network(bench: Bench, hidden: bool) -> Path:
    """Each pixel is a child of the four corners of its 7x7 patch. The file declares both states."""
    parents: dict[str, list[str]] = {name: [] for name in HIDDEN if hidden}
    for row, column in product(range(28), repeat=2):
        corners = [f"h{row // 7 + i}_{column // 7 + j}" for i, j in product((0, 1), repeat=2)]
        parents[f"p{row}_{column}"] = corners if hidden else []
    nodes = [
        {"name": name, "states": ["0", "1"], "parents": given, "rows": [], "default": [0.5, 0.5]}
        for name, given in parents.items()
    ]
    path = bench.folder / "mnist-network.json"
    path.write_text(json.dumps({"format": "tallybn", "version": 1, "nodes": nodes}))
    return path


def fit(bench: Bench, samples: int, alpha: float, seed: int) -> tuple[Run, Path]:
    """With no samples, the pixels are independent."""
    model = bench.folder / "mnist-model.json"
    flags = [f"--hidden={name}" for name in HIDDEN]
    flags += [f"--samples={samples}", f"--alpha={alpha}", f"--epochs={EPOCHS}", f"--seed={seed}"]
    flags += [f"--batch={BATCH}", "--repeats=1"]
    files = images(bench, "train", IMAGES), "--network", network(bench, samples > 0), "-o", model
    return bench.tallybn("fit", *files, *(flags if samples else [])), model


def held_out(bench: Bench, model: Path) -> float:
    answer = bench.tallybn("evidence", model, images(bench, "test", 10000)).answer
    if not answer["exact"]:
        raise Fault("the test evidence is not exact")
    return float(answer["log_evidence"] / answer["rows"])


def noise_model(bench: Bench) -> Path:
    """One model serves for every signal-to-noise ratio."""
    return kept(
        bench, f"mnist-{bench.seed}.json", lambda to: fit(bench, 100, 0, bench.seed)[1].replace(to)
    )


def measure(bench: Bench, case: tuple[int, float]) -> Row:
    samples, alpha = case
    row: Row = dict.fromkeys(["nats an image", "sd", "fit, s", "SNR", "SNR, diamond"])
    if samples:
        model, test = noise_model(bench), images(bench, "test", 10000)
        row["SNR"] = gradients.on_images(model, test, samples, alpha, bench.seed)
        row["SNR, diamond"] = gradients.on_diamond(samples, alpha, bench.seed)
    if samples and samples not in FITTED_SAMPLES:
        return row | verdict("-", None)
    seconds, results = [], []
    for seed in range(bench.seed, bench.seed + (bench.runs if samples else 1)):
        run, model = fit(bench, samples, alpha, seed)
        seconds.append(run.seconds)
        results.append(held_out(bench, model))
    mean = statistics.mean(results)
    row["nats an image"] = f"{mean:.1f}"
    row["sd"] = f"{statistics.stdev(results):.1f}" if results[1:] else None
    row["fit, s"] = statistics.median(seconds)
    if samples != 100:
        return row | verdict("-", None)
    return row | verdict(
        f"{TARGET}, {MOST_SECONDS} s", mean >= TARGET and max(seconds) < MOST_SECONDS
    )


def rows(bench: Bench) -> Iterator[Row]:
    cases = {f"K = {k}, alpha = {alpha}": (k, alpha) for k, alpha in product(ALL_SAMPLES, ALPHAS)}
    return bench.each({"independent pixels": (0, 0)} | cases, measure)


def draw(lines: list[Line]) -> None:
    table = {line["case"]: line for line in lines}

    def cell(samples: int, alpha: float, title: str) -> float:
        text = table[f"K = {samples}, alpha = {alpha}"][title]
        return 0 if text == "-" else float(text)

    figure = new_figure(9.6, 3.2)
    axes = figure.add_subplot(1, 3, 1, title="Exact test evidence", xlabel="alpha")
    for samples, colour in zip(FITTED_SAMPLES, ("grey", "black"), strict=True):
        means, spreads = (
            [cell(samples, a, title) for a in ALPHAS] for title in ("nats an image", "sd")
        )
        axes.errorbar(ALPHAS, means, spreads, fmt="o-", color=colour, ms=4, label=f"K = {samples}")
    axes.set_ylabel("nats an image, with the seeds' sd")
    axes.legend(frameon=False, loc="lower left")
    for panel, (title, name) in enumerate((("SNR", "MNIST"), ("SNR, diamond", "diamond")), 2):
        axes = figure.add_subplot(1, 3, panel, xscale="log", yscale="log", xlabel="K")
        axes.set_title(f"SNR of q's gradient, {name}")
        for alpha, colour in zip(ALPHAS, COLOURS, strict=True):
            ratios = [cell(samples, alpha, title) for samples in ALL_SAMPLES]
            axes.plot(ALL_SAMPLES, ratios, "o-", color=colour, ms=4, label=f"alpha = {alpha}")
    axes.legend(frameon=False)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    save_figure(figure, "mnist")
