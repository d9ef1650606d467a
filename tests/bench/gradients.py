"""The signal-to-noise ratio of the Renyi bound's gradient in the logits of q.

The estimate is the score-function one in which each draw's baseline replaces its weight by the
geometric mean of the others. tallybn itself refits q with no gradient, so this is NumPy.

The ratio is the length of the mean gradient over that of its noise. On the diamond it falls as
1/sqrt(K) at alpha = 0 and rises as sqrt(K) above it. On MNIST images it also rises with alpha, but
up to K = 1,000 it does not fall with K even at alpha = 0.
"""

import csv
import json
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

IMAGES, IMAGE_REPEATS, REFITS = 4, 500, 20
DIAMOND_REPEATS = 200_000


def factors(logs: Floats, counts: Floats, alpha: float) -> Floats:
    """What multiplies each draw's gradient of ln q. A line is a repeat; `counts` repeat draws."""
    power = 1 - alpha
    logs = logs - logs.max(1, keepdims=True)
    powers = np.exp(power * logs)
    total = (counts * powers).sum(1, keepdims=True)
    others = ((counts * logs).sum(1, keepdims=True) - logs) / (counts.sum(1, keepdims=True) - 1)
    baseline = np.maximum(total - powers, 0) + np.exp(power * others)
    return np.asarray(counts * (np.log(total / baseline) / power - powers / total))


def ratio(gradients: Floats) -> float:
    """The length of the mean over that of the noise, less what the noise adds to the mean."""
    noise = gradients.var(0, ddof=1).sum()
    signal = (gradients.mean(0) ** 2).sum() - noise / len(gradients)
    return float(np.sqrt(max(signal, 0) / noise))


def on_diamond(samples: int, alpha: float, seed: int) -> float:
    """A -> B, C -> D with C = D = 1, under likelihood weighting, in the logit of A."""
    a = np.array([0, 0, 1, 1])
    chances = np.array([0.7 * 0.8, 0.7 * 0.2, 0.3 * 0.1, 0.3 * 0.9])
    weights = np.array([0.4 * 0.6, 0.4 * 0.95, 0.7 * 0.6, 0.7 * 0.95])
    counts = np.random.default_rng(seed).multinomial(samples, chances, DIAMOND_REPEATS)
    return ratio(factors(np.log(weights)[None], counts.astype(float), alpha) @ (a - 0.3)[:, None])


def patches(model: Path, image: dict[str, str]) -> list[tuple[list[int], Floats]]:
    """ln p(image, bits), as a sum of tables over a few bits each."""
    nodes = json.loads(model.read_text())["nodes"]
    bits = [node["name"] for node in nodes if node["name"] not in image]
    sums: dict[tuple[int, ...], Floats] = {}
    for node in nodes:
        table = np.tile(node.get("default", [0.5, 0.5]), (2 ** len(node["parents"]), 1))
        for row in node["rows"]:
            table[int("0" + "".join(row["given"]), 2)] = row["p"]
        known = node["name"] in image
        scope = tuple(map(bits.index, node["parents"] if known else [node["name"]]))
        cells = table[:, int(image[node["name"]])] if known else table[0]
        sums[scope] = sums.get(scope, 0) + np.log(cells)
    return [(list(scope), logs) for scope, logs in sums.items()]


def draw(
    tables: list[tuple[list[int], Floats]],
    q: Floats,
    shape: tuple[int, int],
    random: np.random.Generator,
) -> tuple[NDArray[np.uint8], Floats]:
    """Bits, one layer each, and their ln w."""
    bits = np.stack([random.random(shape, np.float32) < chance for chance in q]).view(np.uint8)
    logs = np.zeros(shape)
    for layer, chance in zip(bits, q, strict=True):
        logs -= np.log([1 - chance, chance])[layer]
    for scope, table in tables:
        logs += table[sum(bits[bit] << place for place, bit in enumerate(reversed(scope)))]
    return bits, logs


def on_images(model: Path, images: Path, samples: int, alpha: float, seed: int) -> float:
    """The mean over some images, each with a factorised q that is on its way to the posterior."""
    ratios = []
    with images.open() as file:
        for number, image in enumerate(islice(csv.DictReader(file), IMAGES)):
            random = np.random.default_rng([seed, number])
            tables = patches(model, image)
            q = np.full(sum(len(scope) == 1 for scope, _ in tables), 0.5)
            for _ in range(REFITS):
                bits, logs = draw(tables, q, (1, 1000), random)
                weights = np.exp(logs[0] - logs.max())
                q = np.clip((q + bits[:, 0] @ weights / weights.sum()) / 2, 0.02, 0.98)
            bits, logs = draw(tables, q, (IMAGE_REPEATS, samples), random)
            each = factors(logs, np.ones_like(logs), alpha)
            gradients = np.stack([(each * layer).sum(1) for layer in bits], 1)
            ratios.append(ratio(gradients - each.sum(1, keepdims=True) * q))
    return float(np.mean(ratios))
